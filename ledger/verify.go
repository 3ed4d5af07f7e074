package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// ErrDerived is wrapped, beside [ErrDamaged], when the events are sound and
// only the index or the state is wrong. [Ledger.Repair] mends that.
var ErrDerived = errors.New("the events are intact")

// Verify checks the hash chain, then the index and the state against a fresh
// fold, and returns the chain as far as it holds. An error that wraps
// [ErrDamaged] names the first event that was changed, dropped or moved.
func (l *Ledger) Verify(ctx context.Context) (*Chain, error) {
	chain := &Chain{}
	if !l.Exists() {
		return chain, nil
	}
	err := l.audit(ctx, chain, l.newDerivation())
	if errors.Is(err, errStale) {
		err = nil // its next user derives it
	}
	return chain, err
}

// Repair is like [Ledger.Verify], but replaces derived data that is wrong
// or missing, and reports whether it did. It reads the
// events once, and holds up writers only to store the result.
func (l *Ledger) Repair(ctx context.Context) (repaired bool, err error) {
	chain, d := &Chain{}, l.newDerivation()
	if err := l.audit(ctx, chain, d); !errors.Is(err, ErrDerived) && !errors.Is(err, errStale) {
		return false, err
	}
	err = l.exclusively(ctx, func() error { return l.derive(ctx, d, chain.read) })
	return err == nil, err
}

// audit looks at derived data last, since a fault in the chain would explain one there.
func (l *Ledger) audit(ctx context.Context, chain *Chain, d *derivation) error {
	view := func(fn func(*View) error) error { return l.transact(ctx, filelock.Shared, fn) }
	return d.catchUp(ctx, view, chain.read, func(v *View) error {
		if err := v.endsAt(chain.Last()); err != nil {
			return err
		}
		return unlessStale(d.check)(v)
	})
}

// read returns an event after it has checked it and added it to the chain.
func (c *Chain) read(v *View, seq uint64) (events.Event, error) {
	e, err := v.Event(seq)
	if err == nil {
		err = c.extend(e, v.after(seq))
	}
	return e, err
}

// endsAt checks what the file says of its end against the last event.
func (v *View) endsAt(last events.Mark) error {
	if key, _ := v.events().Cursor().Last(); key != nil && seqOf(key) > last.Head.Seq {
		return damagedf("event %d lies beyond the recorded head", seqOf(key))
	}
	if last.Head != v.Head() {
		return damagedf("event %d was changed", last.Head.Seq)
	}
	if id := string(v.meta().Get(keyID)); last.Head.Seq > 0 && id != last.Ledger {
		return damagedf("the file calls itself ledger %s, and its events are those of %s", id, last.Ledger)
	}
	return nil
}

// after yields the readable events after a number. It ends with a made-up event whose
// Prev is the recorded head, so that the last event's hash can be checked like any
// other's.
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

func damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

func derivedDamagedf(format string, args ...any) error {
	return fmt.Errorf("%w; %w", damagedf(format, args...), ErrDerived)
}
