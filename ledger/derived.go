package ledger

import (
	"context"
	"errors"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// errUnchanged ends a writable transaction without the cost of a commit.
var errUnchanged = errors.New("nothing to commit")

// update runs fn in a writable transaction whose derived data is current.
func (l *Ledger) update(ctx context.Context, fn func(*View) error) error {
	err := l.exclusively(ctx, func() error {
		if err := l.transactLocked(ctx, filelock.Exclusive, unlessStale(fn)); !errors.Is(err, errStale) {
			return err
		}
		if err := l.refresh(ctx); err != nil {
			return err
		}
		return l.transactLocked(ctx, filelock.Exclusive, fn)
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

func unlessStale(fn func(*View) error) func(*View) error {
	return func(v *View) error {
		if !v.stateIsCurrent() || !v.indexed() {
			return errStale
		}
		return fn(v)
	}
}

// refresh derives the index and the state from the first event. The caller holds the exclusive lock.
func (l *Ledger) refresh(ctx context.Context) error {
	defer noticeIfSlow(ctx, "deriving the state from the events in "+l.path)()
	return l.derive(ctx, l.newDerivation(), (*View).Event)
}

// derive completes a derivation and stores it. The caller holds the exclusive lock.
func (l *Ledger) derive(ctx context.Context, d *derivation, read func(*View, uint64) (events.Event, error)) error {
	view := func(fn func(*View) error) error { return l.transactLocked(ctx, filelock.Shared, fn) }
	if err := d.catchUp(ctx, view, read, func(*View) error { return nil }); err != nil {
		return err
	}
	return d.store(func(fn func(*View) error) error { return l.transactLocked(ctx, filelock.Exclusive, fn) })
}

func (v *View) putIndex(e events.Event) error {
	for t := range terms(e) {
		if err := v.index().Put(seqKey(t.prefix(), e.Seq), []byte{}); err != nil {
			return err
		}
	}
	return nil
}
