package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// ErrDerived is wrapped, beside [ErrDamaged], when the events are sound and
// only the index or the state is wrong. [Ledger.Reindex] repairs that.
var ErrDerived = errors.New("the events are intact")

// Verify checks the hash chain, then the index and the state against a fresh
// fold, and returns the head that it reached. An error that wraps [ErrDamaged]
// names the first event that was changed, dropped or moved.
func (l *Ledger) Verify(ctx context.Context) (events.Head, error) {
	a := &audit{ledger: l, fold: l.freshFold()}
	for done := false; !done; {
		err := l.transact(ctx, filelock.Shared, func(v *View) error {
			for range pageEvents {
				if done = a.head.Seq >= v.Head().Seq; done {
					return a.finish(v)
				}
				if err := a.next(v); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return a.head, err
		}
	}
	return a.head, nil
}

// audit is a verification under way.
type audit struct {
	ledger  *Ledger
	fold    Fold
	head    events.Head
	entries int
	// derived is the first fault in derived data. A fault in the chain would
	// explain it, so it waits until the whole chain is checked.
	derived error
}

func (a *audit) next(v *View) error {
	seq := a.head.Seq + 1
	e, err := v.Event(seq)
	switch {
	case err != nil:
		return err
	case e.Seq != seq && holds(v, e.Seq, seq):
		return broken("events %d and %d were reordered", seq, e.Seq)
	case e.Seq != seq:
		return broken("event %d is missing: its place holds an event numbered %d", seq, e.Seq)
	case e.Prev != a.head.Hash && (seq == 1 || !vouchedFor(v, e)):
		return broken("event %d was changed", seq)
	case e.Prev != a.head.Hash:
		return broken("event %d was changed", seq-1)
	}
	a.head = e.Head()
	if err := a.fold.Apply(e); err != nil {
		return broken("event %d was changed: %v", seq, err)
	}
	for _, key := range indexKeys(e) {
		a.entries++
		if a.derived == nil && !a.ledger.stale(v) && v.index().Get(key) == nil {
			a.derived = brokenDerived("the index lacks event %d", seq)
		}
	}
	return nil
}

func (a *audit) finish(v *View) error {
	if last, _ := v.events().Cursor().Last(); last != nil && seqOf(last) > a.head.Seq {
		return broken("event %d lies beyond the recorded head", seqOf(last))
	}
	if a.head != v.Head() {
		return broken("event %d was changed", a.head.Seq)
	}
	if a.derived != nil || a.ledger.stale(v) {
		return a.derived
	}
	if n := v.index().Stats().KeyN; n != a.entries {
		return brokenDerived("the index has %d entries where the events make %d", n, a.entries)
	}
	want, err := a.fold.Changes()
	if err != nil {
		return err
	}
	for key, doc := range want {
		if !bytes.Equal(doc, v.Get(key)) {
			return brokenDerived("the stored state %q differs from a fresh fold", key)
		}
	}
	return v.state().ForEach(func(key, _ []byte) error {
		if want[string(key)] == nil {
			return brokenDerived("no event explains the stored state %q", key)
		}
		return nil
	})
}

// holds reports whether the event stored at a place claims a given number.
func holds(v *View, place, seq uint64) bool {
	e, err := v.Event(place)
	return err == nil && e.Seq == seq
}

// vouchedFor reports whether what follows e still names e's hash. A broken
// link before e is then the fault of its predecessor.
func vouchedFor(v *View, e events.Event) bool {
	if head := v.Head(); head.Seq == e.Seq {
		return head == e.Head()
	}
	next, err := v.Event(e.Seq + 1)
	return err != nil || next.Prev == e.Head().Hash
}

func broken(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

func brokenDerived(format string, args ...any) error {
	return fmt.Errorf("%w; %w", broken(format, args...), ErrDerived)
}
