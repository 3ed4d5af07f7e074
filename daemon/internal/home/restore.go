package home

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/filelock"
	"github.com/decklog/decklog/ledger/mirror"
)

// restoreLockTimeout outlasts a daemon that is about to find itself idle.
const restoreLockTimeout = 5 * time.Second

// Restore makes some events the ledger of the home in dir, as
// [ledger.Restore] does. It fails with [ErrLocked] while an operation or a daemon uses the home.
func Restore(ctx context.Context, dir string, log iter.Seq2[events.Event, error], actor events.Actor, from string) (ledger.Restoration, error) {
	dir, err := create(dir)
	if err != nil {
		return ledger.Restoration{}, err
	}
	run := runDir(dir)
	entries, err := os.ReadDir(run)
	if err != nil {
		return ledger.Restoration{}, err
	}
	waiting, cancel := context.WithTimeoutCause(ctx, restoreLockTimeout,
		fmt.Errorf("%s is %w by a daemon or an operation; stop that, and restore again", dir, ErrLocked))
	defer cancel()
	outdated := []string{mirror.CursorDir(dir)}
	for _, entry := range entries {
		switch path := filepath.Join(run, entry.Name()); filepath.Ext(path) {
		case lockExt:
			lock, err := filelock.Acquire(waiting, path, filelock.Exclusive)
			if err != nil {
				return ledger.Restoration{}, err
			}
			defer lock.Release()
		case execContextExt, kubeconfigExt:
			outdated = append(outdated, path)
		}
	}

	restoration, err := ledger.Restore(ctx, dir, new(Home).projection(), log, actor, from)
	if err != nil {
		return restoration, err
	}
	// They were the old ledger's, and an operation's files may hold credentials.
	for _, path := range outdated {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return restoration, err
}
