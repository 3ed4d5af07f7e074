package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/decklog/decklog/ledger/filelock"
)

// An honest holder of the lock needs milliseconds, or seconds to derive the
// state again. After slow the wait is worth a word, and after patience the
// holder is taken for stuck.
const (
	slow     = 2 * time.Second
	patience = time.Minute
)

type slowLockKey struct{}

// OnSlowLock returns a context under which a ledger tells notice of each wait for its lock that is slow.
func OnSlowLock(ctx context.Context, notice func(string)) context.Context {
	return context.WithValue(ctx, slowLockKey{}, notice)
}

func (l *Ledger) lock(ctx context.Context, mode filelock.Mode) (*filelock.Lock, error) {
	path := l.path + ".lock"
	if notice, ok := ctx.Value(slowLockKey{}).(func(string)); ok {
		defer time.AfterFunc(slow, func() {
			notice("waiting for the process that holds " + path + "; if this goes on, look for a stopped decklog")
		}).Stop()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience,
		fmt.Errorf("%w: a process has held %s for %s; look for a stopped decklog", ErrBusy, path, patience))
	defer cancel()
	return filelock.Acquire(ctx, path, mode)
}
