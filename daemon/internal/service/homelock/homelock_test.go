package homelock

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALongRunningDaemonTakesOverAndGivesWayToNone(t *testing.T) {
	ctx := t.Context()
	log := slog.New(slog.DiscardHandler)
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "run"), 0o700))
	assert.False(t, Served(home))

	leave, err := Claim(ctx, home)
	require.NoError(t, err)
	assert.True(t, Served(home))
	_, err = Claim(ctx, home)
	require.ErrorIs(t, err, ErrServed)

	go func() {
		assert.ErrorIs(t, AwaitTakeover(ctx, home), ErrTakenOver)
		leave()
	}()
	release, err := TakeOver(ctx, home, log)
	require.NoError(t, err)
	_, err = TakeOver(ctx, home, log)
	require.ErrorIs(t, err, ErrServed)
	_, err = Claim(ctx, home)
	require.ErrorIs(t, err, ErrServed)

	release()
	// A claim that has given up still takes the lock for an instant.
	assert.Eventually(t, func() bool { return !Served(home) }, time.Minute, time.Millisecond)
}
