package ledger

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// errUnchanged ends a writable transaction without the cost of a commit.
var errUnchanged = errors.New("nothing to commit")

// update runs fn in a writable transaction whose derived data is current.
func (l *Ledger) update(ctx context.Context, fn func(*View) error) error {
	err := l.exclusively(ctx, func() error {
		if err := l.enter(filelock.Exclusive, l.unlessStale(fn)); !errors.Is(err, errStale) {
			return err
		}
		if err := l.derive(l.newDerivation(), (*View).Event); err != nil {
			return err
		}
		return l.enter(filelock.Exclusive, fn)
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

func (l *Ledger) stale(v *View) bool {
	return v.index() == nil || v.state() == nil || string(v.meta().Get(keyProjection)) != l.projection.Version
}

func (l *Ledger) unlessStale(fn func(*View) error) func(*View) error {
	return func(v *View) error {
		if l.stale(v) {
			return errStale
		}
		return fn(v)
	}
}

// derive completes a derivation and stores it. The caller holds the exclusive lock.
func (l *Ledger) derive(d *derivation, read func(*View, uint64) (events.Event, error)) error {
	view := func(fn func(*View) error) error { return l.enter(filelock.Shared, fn) }
	if err := d.catchUp(view, read, func(*View) error { return nil }); err != nil {
		return err
	}
	return d.store(func(fn func(*View) error) error { return l.enter(filelock.Exclusive, fn) })
}

func (v *View) putIndex(e events.Event) error {
	for t := range terms(e) {
		if err := v.index().Put(seqKey(t.prefix(), e.Seq), []byte{}); err != nil {
			return err
		}
	}
	return nil
}

func (v *View) putState(changes map[string][]byte) error {
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		var err error
		if doc := changes[key]; doc == nil {
			err = v.state().Delete([]byte(key))
		} else if !bytes.Equal(doc, v.Get(key)) {
			err = v.state().Put([]byte(key), doc)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
