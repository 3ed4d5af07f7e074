package home

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// ErrLocked is wrapped when another process still holds a lock after the time allowed.
var ErrLocked = errors.New("still locked")

// probeTime outlasts a process that only checks whether a lock is held.
const probeTime = 100 * time.Millisecond

// Owned reports whether a live process holds a package's lock.
func (h *Home) Owned(key events.Key) bool { return filelock.Held(h.runFile(key, lockExt)) }

// AwaitOwner returns once no process holds a package's lock. The kernel ends
// the wait, so a death is noticed at once.
func (h *Home) AwaitOwner(ctx context.Context, key events.Key) error {
	lock, err := h.Lock(ctx, key)
	if err == nil {
		lock.Release()
	}
	return err
}

// Lock takes a package's lock, or returns the cause of ctx.
func (h *Home) Lock(ctx context.Context, key events.Key) (*filelock.Lock, error) {
	return filelock.Acquire(ctx, h.runFile(key, lockExt), filelock.Exclusive)
}

// LockSoon is like Lock, but fails with [ErrLocked] after a second. It is for work that nobody is waiting for.
func (h *Home) LockSoon(ctx context.Context, key events.Key) (*filelock.Lock, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Second, ErrLocked)
	defer cancel()
	return h.Lock(ctx, key)
}

// LockForOperation is like Lock, but says whom it waits for, and also waits until
// a dead owner's commands have ended. Its holder owns the package's open operation.
// It calls onHeld if another process has the lock.
func (h *Home) LockForOperation(ctx context.Context, key events.Key, notice func(string), onHeld func()) (*filelock.Lock, error) {
	briefly, cancel := context.WithTimeoutCause(ctx, probeTime, filelock.ErrHeld)
	defer cancel()
	lock, err := h.Lock(briefly, key)
	if err != nil && briefly.Err() != nil {
		onHeld()
		owner := h.describeOwner(ctx, key)
		notice(fmt.Sprintf("%s: waiting for %s; `decklog status` shows its work, and `decklog cancel` stops it", key.Package, owner))
		lock, err = h.Lock(ctx, key)
		if err != nil {
			return nil, fmt.Errorf("%s: %w, waiting for %s", key.Package, err, owner)
		}
	}
	if err != nil {
		return nil, err
	}

	slow := time.AfterFunc(time.Second, func() { notice(key.Package + ": waiting for an earlier owner's command to end") })
	defer slow.Stop()
	commands, err := filelock.Acquire(ctx, h.CommandLockFile(key), filelock.Exclusive)
	if err != nil {
		lock.Release()
		return nil, fmt.Errorf("%s: %w, waiting for an earlier owner's command to end", key.Package, err)
	}
	commands.Release()
	return lock, nil
}

func (h *Home) describeOwner(ctx context.Context, key events.Key) string {
	if p, err := h.Package(ctx, key); err == nil && p.Open() {
		return fmt.Sprintf("the %s by %s (operation %s)", p.Operation.Kind, p.Operation.Actor, p.Operation.ID)
	}
	return "another decklog process on this machine"
}
