package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// ErrDerived is wrapped, beside [ErrDamaged], when the events are sound and
// only the index or the state is wrong. [Ledger.Reindex] repairs that.
var ErrDerived = errors.New("the events are intact")

// Verify checks the hash chain, then the index and the state against a fresh
// fold, and returns the chain as far as it holds. An error that wraps
// [ErrDamaged] names the first event that was changed, dropped or moved.
func (l *Ledger) Verify(ctx context.Context) (*Chain, error) {
	a := &audit{ledger: l, fold: l.freshFold(), chain: &Chain{}}
	for done := false; !done; {
		err := l.transact(ctx, filelock.Shared, func(v *View) error {
			for range pageEvents {
				if done = a.chain.Last().Head.Seq >= v.Head().Seq; done {
					return a.finish(v)
				}
				if err := a.next(v); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return a.chain, err
		}
	}
	return a.chain, nil
}

// audit is a verification under way.
type audit struct {
	ledger  *Ledger
	fold    Fold
	chain   *Chain
	entries int
	// derived is the first fault in derived data. A fault in the chain would
	// explain it, so it waits until the whole chain is checked.
	derived error
}

func (a *audit) next(v *View) error {
	seq := a.chain.Last().Head.Seq + 1
	e, err := v.Event(seq)
	if err != nil {
		return err
	}
	if err := a.chain.extend(e, v.after(seq)); err != nil {
		return err
	}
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
	if err := v.endsAt(a.chain.Last()); err != nil {
		return err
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

// endsAt checks what the file says of its end against the last event.
func (v *View) endsAt(last events.Mark) error {
	if key, _ := v.events().Cursor().Last(); key != nil && seqOf(key) > last.Head.Seq {
		return broken("event %d lies beyond the recorded head", seqOf(key))
	}
	if last.Head != v.Head() {
		return broken("event %d was changed", last.Head.Seq)
	}
	if id := string(v.meta().Get(keyID)); last.Head.Seq > 0 && id != last.Ledger {
		return broken("the file calls itself ledger %s, and its events are those of %s", id, last.Ledger)
	}
	return nil
}

// after yields the readable events beyond a place. The recorded head vouches
// for the last as a successor would, so it follows in that guise.
func (v *View) after(place uint64) iter.Seq[events.Event] {
	return func(yield func(events.Event) bool) {
		c := v.events().Cursor()
		for key, stored := c.Seek(seqKey(nil, place+1)); key != nil; key, stored = c.Next() {
			if e, err := events.Decode(stored); err == nil && !yield(e) {
				return
			}
		}
		yield(events.Event{Seq: v.Head().Seq + 1, Prev: v.Head().Hash})
	}
}

func broken(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

func brokenDerived(format string, args ...any) error {
	return fmt.Errorf("%w; %w", broken(format, args...), ErrDerived)
}
