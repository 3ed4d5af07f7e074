package ledger_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger"
)

// patience bounds a wait for something that should take milliseconds.
const patience = 30 * time.Second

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
	cmd.Env, cmd.Stderr = append(os.Environ(), homeVariable+"="+dir), os.Stderr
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

func TestProcessesShareALedgerAndOneIsKilled(t *testing.T) {
	const each, endless = 40, 1 << 20
	dir := filepath.Join(t.TempDir(), "home") // they also race to create it
	victim := startWriter(t, dir, endless)
	survivors := []writer{startWriter(t, dir, each), startWriter(t, dir, each), startWriter(t, dir, each)}

	acknowledged := victim.await(10)
	require.NoError(t, victim.Process.Kill())
	acknowledged = append(acknowledged, victim.await(endless)...)
	require.EqualError(t, victim.Wait(), "signal: killed")
	for _, w := range survivors {
		acknowledged = append(acknowledged, w.await(each)...)
		require.NoError(t, w.Wait())
	}

	l := open(t, dir)
	requireWholePairs(t, l)
	var stored []string
	for _, e := range collect(t, l.Events(t.Context(), ledger.Query{})) {
		stored = append(stored, e.Head().Hash)
	}
	assert.Subset(t, stored, acknowledged)
	assert.Contains(t, []int{0, 1}, len(stored)/2-len(acknowledged), "only the victim's last append may be unacknowledged")
}
