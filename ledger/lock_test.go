package ledger_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/ledger"
)

func TestWaitForAnotherProgramIsExplainedAndCanBeStopped(t *testing.T) {
	l, backup := filled(t, 1), filepath.Join(t.TempDir(), "backup.db")
	_, err := l.Backup(t.Context(), backup)
	require.NoError(t, err)
	for path, use := range map[string]func(context.Context) error{
		l.Path(): func(ctx context.Context) error { _, err := l.Last(ctx); return err },
		backup:   func(ctx context.Context) error { _, err := l.Backup(ctx, backup); return err },
	} {
		db, err := bolt.Open(path, 0o600, nil)
		require.NoError(t, err)
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			err := use(ledger.OnSlowLock(ctx, func(reason string) { cancel(errors.New(reason)) }))
			assert.EqualError(t, err, "waiting for the program that has "+path+" open")
		})
		require.NoError(t, db.Close())
	}
}

func TestDerivingCanBeStopped(t *testing.T) {
	t.Parallel()
	l := openVersion(t, filled(t, 3), 10)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := l.Last(ctx)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 30, shopTally(t, l.Ledger))
}
