package mirror_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/embedded"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

func TestProcessesShareOneEmbeddedServer(t *testing.T) {
	t.Parallel()
	l, dir := mirrortest.NewLedger(t), t.TempDir()
	sealed := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	host, err := mirror.Open(t.Context(), mirror.Config{}, dir)
	require.NoError(t, err)
	require.NoError(t, host.Publisher(l).Sync(t.Context()))
	client, err := mirror.Open(t.Context(), mirror.Config{}, dir)
	require.NoError(t, err)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = embedded.Host(impatient, dir)
	require.Error(t, err, "one store has one server")

	var closing sync.WaitGroup
	closing.Go(host.Close)
	f, err := fleet.Read(t.Context(), client)
	require.NoError(t, err, "the host stays for its client")
	assert.Equal(t, sealed, mirrortest.Collect(t, f.Events()))
	client.Close()

	next, err := embedded.Host(t.Context(), dir)
	require.NoError(t, err)
	closing.Wait()
	next.Release()
}

func TestFlushFailsUnlessItCanSyncTheStore(t *testing.T) {
	t.Parallel()
	l, dir := mirrortest.NewLedger(t), t.TempDir()
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	m, err := mirror.Open(t.Context(), mirror.Config{}, dir)
	require.NoError(t, err)
	defer m.Close()
	require.NoError(t, m.Publisher(l).Flush(t.Context()))

	require.NoError(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	require.NoError(t, m.Publisher(l).Sync(t.Context()))
	assert.ErrorIs(t, m.Publisher(l).Flush(t.Context()), syscall.ELOOP)
}

func TestLedgersOfOneHomeAreReadApart(t *testing.T) {
	t.Parallel()
	m, err := mirror.Open(t.Context(), mirror.Config{}, t.TempDir())
	require.NoError(t, err)
	defer m.Close()
	old, l := mirrortest.NewLedger(t), mirrortest.NewLedger(t)
	mirrortest.Append(t, old, mirrortest.Notes(2)...)
	sealed := mirrortest.Append(t, l, mirrortest.Notes(1)...)
	require.NoError(t, m.Publisher(old).Sync(t.Context()))
	require.NoError(t, m.Publisher(l).Sync(t.Context()))

	f, err := fleet.ReadLineage(t.Context(), m, l.ID())
	require.NoError(t, err)
	assert.Equal(t, sealed, mirrortest.Collect(t, f.Events()))
}

// limitFileSize makes the whole process's writes fail beyond a size, as on a full disk.
func limitFileSize(t *testing.T, size uint64) (lift func()) {
	var before syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: before.Max}))
	lift = func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
	t.Cleanup(lift)
	return lift
}

// It limits the whole process, so it does not run in parallel.
func TestEmbeddedGoesOnOnceAFullDiskHasRoom(t *testing.T) {
	l, dir, log := mirrortest.NewLedger(t), t.TempDir(), make(lines, 100)
	sealed := mirrortest.Append(t, l, slices.Repeat([]events.Event{sized(200_000)}, 10)...)
	lift := limitFileSize(t, 1<<20)
	finish := mirror.PublishInBackground(l, mirror.Config{}, dir, slog.New(slog.NewTextHandler(log, nil)))
	defer func() { assert.NoError(t, finish(bounded(t))) }()
	require.Contains(t, log.next(t), "the embedded NATS server is up")
	assert.Regexp(t, "the mirror is behind.*file too large", log.next(t))

	lift()
	require.Contains(t, log.next(t), "the mirror has caught up")
	client := mirrortest.Must(mirror.Open(t.Context(), mirror.Config{}, dir))
	defer client.Close()
	assert.True(t, assert.ObjectsAreEqual(sealed, mirrortest.Collect(t, mirrortest.Must(fleet.Read(t.Context(), client)).Events())))
}

// panicking is a log's destination that panics at its first record, and passes on the others.
type panicking struct {
	once sync.Once
	lines
}

func (p *panicking) Write(record []byte) (int, error) {
	p.once.Do(func() { panic("a slip") })
	return p.lines.Write(record)
}

func TestPanicInTheBackgroundIsAnError(t *testing.T) {
	t.Parallel()
	log := &panicking{lines: make(lines, 1)}
	finish := mirror.PublishInBackground(mirrortest.NewLedger(t), mirror.Config{}, t.TempDir(), slog.New(slog.NewTextHandler(log, nil)))
	assert.Regexp(t, "events are not mirrored.*a slip", log.next(t))
	assert.ErrorContains(t, finish(bounded(t)), "a slip")
}
