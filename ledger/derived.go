package ledger

import (
	"context"
	"errors"

	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// errUnchanged ends a writable transaction without the cost of a commit.
var errUnchanged = errors.New("nothing to commit")

// Reindex throws away the index and the projection's state, and derives both
// from the events again.
func (l *Ledger) Reindex(ctx context.Context) error {
	return l.transact(ctx, filelock.Exclusive, l.derive)
}

// update runs fn in a writable transaction whose derived data is current.
func (l *Ledger) update(ctx context.Context, fn func(*View) error) error {
	err := l.transact(ctx, filelock.Exclusive, func(v *View) error {
		if l.stale(v) {
			if err := l.derive(v); err != nil {
				return err
			}
		}
		return fn(v)
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

func (l *Ledger) stale(v *View) bool {
	return v.index() == nil || v.state() == nil || string(v.meta().Get(keyProjection)) != l.projection.Version
}

func (l *Ledger) derive(v *View) error {
	for _, name := range [][]byte{bucketIndex, bucketState} {
		if err := v.tx.DeleteBucket(name); err != nil && !errors.Is(err, bolterrors.ErrBucketNotFound) {
			return err
		}
		if _, err := v.tx.CreateBucket(name); err != nil {
			return err
		}
	}
	fold := l.freshFold()
	for seq, head := uint64(1), v.Head(); seq <= head.Seq; seq++ {
		e, err := v.Event(seq)
		if err != nil {
			return err
		}
		if err := errors.Join(fold.Apply(e), v.indexEvent(e)); err != nil {
			return err
		}
	}
	changes, err := fold.Changes()
	if err != nil {
		return err
	}
	return errors.Join(v.putState(changes), v.meta().Put(keyProjection, []byte(l.projection.Version)))
}

func (l *Ledger) freshFold() Fold { return l.projection.New(func(string) []byte { return nil }) }

func (v *View) indexEvent(e events.Event) error {
	for _, key := range indexKeys(e) {
		if err := v.index().Put(key, []byte{}); err != nil {
			return err
		}
	}
	return nil
}

func (v *View) putState(changes map[string][]byte) error {
	for key, doc := range changes {
		var err error
		if doc == nil {
			err = v.state().Delete([]byte(key))
		} else {
			err = v.state().Put([]byte(key), doc)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
