package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// View is the ledger at one instant. It and the bytes that it returns are
// valid only inside the function that it was passed to. Writers wait
// meanwhile, so that function must not block.
type View struct {
	// tx is nil if the ledger has no file.
	tx *bolt.Tx
	// stateName names the bucket of the state.
	stateName []byte
	// memory, if set, stands in for that bucket.
	memory *memoryState
	// log is the bucket of the events, once it has been opened. Opening it costs as much as finding an event.
	log *bucket
}

var errStale = errors.New("the derived data is missing or outdated")

// View calls fn with the current state of the ledger, in a read-only transaction.
// It first stores any derived data that is stale. If the file may not be
// written, fn sees a state that is derived in memory.
func (l *Ledger) View(ctx context.Context, fn func(*View) error) error {
	if l.absent != nil {
		return fn(&View{memory: &memoryState{}})
	}
	err := l.transact(ctx, filelock.Shared, unlessStale(fn))
	if !errors.Is(err, errStale) {
		return err
	}
	err = l.update(ctx, func(*View) error { return errUnchanged })
	if err != nil && !isUnwritable(err) {
		return err
	}
	return l.transact(ctx, filelock.Shared, func(v *View) error {
		if !v.stateIsCurrent() {
			if err := l.useMemoryState(ctx, v); err != nil {
				return err
			}
		}
		return fn(v)
	})
}

// Head returns the position of the newest event.
func (v *View) Head() events.Head {
	if v.memory != nil {
		return v.memory.head
	}
	return decodeHead(v.meta().Get(keyHead))
}

// Get returns a document of the projection, or nil.
func (v *View) Get(key string) []byte {
	if v.memory != nil {
		return v.memory.documents[key]
	}
	return v.state().document([]byte(key))
}

// Scan yields the projection's documents whose keys have a prefix, in key order.
func (v *View) Scan(prefix string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, doc := range v.documents(prefix) {
			if !yield(doc) {
				return
			}
		}
	}
}

// documents is like Scan, and yields the keys too.
func (v *View) documents(prefix string) iter.Seq2[string, []byte] {
	if v.memory == nil {
		return v.storedDocuments(prefix)
	}
	docs := v.memory.documents
	return func(yield func(string, []byte) bool) {
		for _, key := range slices.Sorted(maps.Keys(docs)) {
			if docs[key] != nil && strings.HasPrefix(key, prefix) && !yield(key, docs[key]) {
				return
			}
		}
	}
}

func (v *View) storedDocuments(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		c := v.state().Cursor()
		for k, doc := c.Seek([]byte(prefix)); k != nil && bytes.HasPrefix(k, []byte(prefix)); k, doc = c.Next() {
			if doc == nil {
				doc = v.state().document(k)
			}
			if !yield(string(k), doc) {
				return
			}
		}
	}
}

// Event returns the event with a number between 1 and the head's. Unlike the
// view's documents, it may be kept.
func (v *View) Event(seq uint64) (events.Event, error) {
	stored := v.events().Get(seqKey(nil, seq))
	if stored == nil {
		return events.Event{}, fmt.Errorf("%w: event %d is missing", ErrDamaged, seq)
	}
	e, err := events.Decode(bytes.Clone(stored))
	if err != nil {
		return events.Event{}, fmt.Errorf("%w: event %d: %w", ErrDamaged, seq, err)
	}
	return e, nil
}

// Events yields the matching events in order, and ends after an error. It lets
// the decision of an [Ledger.Append] depend on events that the fold passes over.
func (v *View) Events(q Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for seq := range v.candidates(q) {
			e, err := v.Event(seq)
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			if q.Matches(e) && !yield(e, nil) {
				return
			}
		}
	}
}

func (v *View) holds(head events.Head) bool {
	return v.tx != nil && events.Hash(v.events().Get(seqKey(nil, head.Seq))) == head.Hash
}

// indexed reports whether the index is complete.
func (v *View) indexed() bool {
	return v.tx != nil && v.index() != nil && v.meta().Get(keyProjection) != nil
}

// readAhead is for a transaction that goes through much of the file. bbolt tells
// the kernel to expect no such thing, and each page that is not cached would
// then be a read of its own, which more than doubles the time of a cold verify.
// The advice ends with the mapping.
func (v *View) readAhead() {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, v.tx.DB().Info().Data, uintptr(v.tx.Size()), syscall.MADV_NORMAL)
}

func (v *View) meta() *bucket  { return v.bucket(bucketMeta) }
func (v *View) index() *bucket { return v.bucket(bucketIndex) }
func (v *View) state() *bucket { return v.bucket(v.stateName) }

func (v *View) events() *bucket {
	if v.log == nil {
		v.log = v.bucket(bucketEvents)
	}
	return v.log
}
