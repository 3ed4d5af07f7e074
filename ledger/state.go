package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/decklog/decklog/events"
)

// stateIsCurrent reports whether the file has this fold's state as of its last event.
func (v *View) stateIsCurrent() bool {
	return v.state() != nil && bytes.Equal(v.meta().Get(v.stateName), encodeHead(v.Head()))
}

// putState stores the changes that bring the state up to the head.
func (v *View) putState(changes map[string][]byte) error {
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if err := v.state().putDocument([]byte(key), changes[key]); err != nil {
			return err
		}
	}
	return v.meta().Put(v.stateName, encodeHead(v.Head()))
}

// largeDocument is the size above which a document has a bucket to itself. bbolt writes a
// value anew whenever a key on the same page changes, and leaves a nested bucket alone.
const largeDocument = 16 << 10

// document returns a document of the state, or nil.
func (b *bucket) document(key []byte) []byte {
	if own := b.Bucket(key); own != nil {
		return own.Get(keyDocument)
	}
	return b.Get(key)
}

// putDocument stores a document of the state. Nil deletes it.
func (b *bucket) putDocument(key, doc []byte) (err error) {
	switch old := b.document(key); {
	case bytes.Equal(doc, old):
		return nil
	case b.Bucket(key) != nil:
		err = b.DeleteBucket(key)
	default:
		err = b.Delete(key)
	}
	if err != nil || doc == nil {
		return err
	}
	if len(doc) <= largeDocument {
		return b.Put(key, doc)
	}
	own, err := b.CreateBucket(key)
	if err != nil {
		return err
	}
	return own.Put(keyDocument, doc)
}

// resetState deletes the state, whichever fold made it, and starts an empty one.
func (v *View) resetState() error {
	for _, name := range v.bucketNames(statePrefix) {
		if err := errors.Join(v.deleteBucket(name), v.meta().Delete(name)); err != nil {
			return err
		}
	}
	return errors.Join(v.resetBucket(v.stateName), v.meta().Delete(v.stateName))
}

// memoryState is the state as of a head, for a read-only file that lacks it.
type memoryState struct {
	head      events.Head
	documents map[string][]byte
}

// useMemoryState has a view answer from a state that is folded in memory, once for each head.
func (l *Ledger) useMemoryState(ctx context.Context, v *View) error {
	state := l.memory.Load()
	if state == nil || state.head != v.Head() {
		documents, err := l.foldAll(ctx, v)
		if err != nil {
			return err
		}
		state = &memoryState{v.Head(), documents}
		l.memory.Store(state)
	}
	v.memory = state
	return nil
}

func (l *Ledger) foldAll(ctx context.Context, v *View) (map[string][]byte, error) {
	fold := l.projection.New(func(string) []byte { return nil })
	for e, err := range v.Events(Query{}) {
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(context.Cause(ctx), fold.Apply(e)); err != nil {
			return nil, err
		}
	}
	return fold.Changes()
}
