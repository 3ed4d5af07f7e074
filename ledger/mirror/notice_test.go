package mirror_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger/filelock"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

// noticeOf runs something that waits, stops it at its first notice, and returns that.
func noticeOf(t *testing.T, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(bounded(t))
	defer cancel(nil)
	require.Error(t, wait(mirror.WithNotice(ctx, func(text string) { cancel(errors.New(text)) })))
	return context.Cause(ctx)
}

func hold(t *testing.T, dir, name string) {
	require.NoError(t, os.MkdirAll(dir, 0o700))
	t.Cleanup(mirrortest.Must(filelock.Try(filepath.Join(dir, name), filelock.Exclusive)).Release)
}

func TestWaitForAnotherPublisherIsExplained(t *testing.T) {
	t.Parallel()
	l, m, _ := mirrortest.SetUp(t)
	hold(t, mirror.CursorDir(filepath.Dir(l.Path())), "lock")
	assert.ErrorContains(t, noticeOf(t, m.Flush), "waiting for the publishing process that holds")
}

func TestWaitForTheEmbeddedServerIsExplained(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	hold(t, dir, "door.lock")
	assert.ErrorContains(t, noticeOf(t, func(ctx context.Context) error {
		_, err := mirror.Open(ctx, mirror.Config{}, dir)
		return err
	}), "waiting for the process that holds the embedded NATS server in "+dir)
}

func TestFlushSaysWhyItTriesAgain(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	createStream(t, r, streamConfig{MaxMsgSize: 100})
	mirrortest.Append(t, l, mirrortest.Notes(1)...)
	assert.Regexp(t, "trying again: .*size exceeds maximum", noticeOf(t, m.Flush))
}
