package ledger_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger"
)

// waitTimeout bounds a wait for something that should take milliseconds.
const waitTimeout = 30 * time.Second

// homeVariable turns the test binary into a writer to the ledger in that folder.
const homeVariable = "LEDGER_TEST_HOME"

func TestMain(m *testing.M) {
	dir := os.Getenv(homeVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	if err := write(context.Background(), dir); err != nil {
		panic(err)
	}
}

// write appends a pair for each line of input, and prints its head.
func write(ctx context.Context, dir string) error {
	l, err := ledger.Open(ctx, dir, tallyBy(1))
	if err != nil {
		return err
	}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		sealed, err := l.Append(ctx, nextPair)
		if err != nil {
			return err
		}
		fmt.Println(sealed[1].Head().Hash)
	}
	return nil
}

type writer struct {
	*exec.Cmd
	acks *bufio.Scanner
}

func startWriter(t *testing.T, dir string, appends int) writer {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), homeVariable+"="+dir, "GORACE=atexit_sleep_ms=0") // the detector would linger for a second
	cmd.Stderr = os.Stderr
	cmd.Stdin = strings.NewReader(strings.Repeat("\n", appends))
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	return writer{cmd, bufio.NewScanner(out)}
}

// await returns the next n hashes that the writer was told are on disk, or as
// many as it prints before it ends.
func (w writer) await(n int) (hashes []string) {
	for len(hashes) < n && w.acks.Scan() {
		hashes = append(hashes, w.acks.Text())
	}
	return hashes
}

func TestSixteenProcessesAppendWhileBeingKilled(t *testing.T) {
	t.Parallel()
	const writers, lives, endless = 16, 3, 1 << 16
	dir := filepath.Join(t.TempDir(), "home") // they also race to create it
	heard := make([][]string, writers)
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for range lives {
				w := startWriter(t, dir, endless)
				heard[i] = append(heard[i], w.await(1+random.IntN(10))...)
				assert.NoError(t, w.Process.Kill())
				heard[i] = append(heard[i], w.await(endless)...)
				assert.EqualError(t, w.Wait(), "signal: killed")
			}
		})
	}
	all.Wait()

	l, acknowledged := open(t, dir), slices.Concat(heard...)
	requireWholePairs(t, l)
	var stored []string
	for _, e := range collect(t, l.Events(t.Context(), ledger.Query{})) {
		stored = append(stored, e.Head().Hash)
	}
	assert.Equal(t, len(stored), verified(t, l))
	assert.GreaterOrEqual(t, len(acknowledged), writers*lives)
	assert.Subset(t, stored, acknowledged)
	assert.LessOrEqual(t, len(stored)/2-len(acknowledged), writers*lives, "only a victim's last append may be unacknowledged")
}
