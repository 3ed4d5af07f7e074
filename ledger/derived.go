package ledger

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	bolterrors "go.etcd.io/bbolt/errors"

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
	var entries [][]byte
	for seq, head := uint64(1), v.Head(); seq <= head.Seq; seq++ {
		e, err := v.Event(seq)
		if err != nil {
			return err
		}
		if err := fold.Apply(e); err != nil {
			return broken("event %d was changed: %v", seq, err)
		}
		entries = append(entries, indexKeys(e)...)
	}
	changes, err := fold.Changes()
	if err != nil {
		return err
	}
	// bbolt splits nodes only at the commit, so keys out of order take quadratic time.
	slices.SortFunc(entries, bytes.Compare)
	return errors.Join(v.putIndex(entries), v.putState(changes), v.meta().Put(keyProjection, []byte(l.projection.Version)))
}

func (l *Ledger) freshFold() Fold { return l.projection.New(func(string) []byte { return nil }) }

func (v *View) putIndex(entries [][]byte) error {
	for _, key := range entries {
		if err := v.index().Put(key, []byte{}); err != nil {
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
		} else {
			err = v.state().Put([]byte(key), doc)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
