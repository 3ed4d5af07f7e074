package outline

import (
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Drift is the kind of an outline that is no operation, but drift that a daemon or a command recorded.
const Drift events.OperationKind = "drift"

// The outcomes of [Drift].
const (
	Found   events.Outcome = "Found"
	Cleared events.Outcome = "Cleared"
)

// burstGap is the longest pause within a burst of drift.
const burstGap = time.Minute

func ofDrift(e events.Event) *Outline {
	o := &Outline{
		Ledger: e.Ledger, Key: e.Key, Kind: Drift, Actor: e.Actor,
		Started: e.Time, Ended: e.Time, First: e.Seq, Last: e.Seq, Outcome: Found, Types: typeBits[e.Type],
	}
	if e.Type == events.TypeDriftCleared {
		o.Outcome = Cleared
	}
	return o
}

// inBurstWith reports whether the next outline of a package continues this burst of drift, or repeats a part of it.
func (o *Outline) inBurstWith(next *Outline) bool {
	alike := o.Kind == Drift && next.Kind == Drift && o.Ledger == next.Ledger && o.Key == next.Key && o.Outcome == next.Outcome
	return alike && (next.First <= o.Last || o.Actor == next.Actor && next.Started.Sub(o.Ended) <= burstGap)
}

func (o *Outline) extend(next *Outline) {
	if next.Last > o.Last {
		o.Last, o.Ended = next.Last, next.Ended
	}
	o.InHome = o.InHome || next.InHome
	o.Messages = append(o.Messages, next.Messages...)
}

// joinBursts takes a ledger's entries in order, and leaves one for each burst of drift.
func joinBursts(entries []*entry) []*entry {
	latest := map[events.Key]*Outline{}
	return slices.DeleteFunc(entries, func(e *entry) bool {
		if e.outline == nil {
			return false
		}
		if last := latest[e.outline.Key]; last != nil && last.inBurstWith(e.outline) {
			last.extend(e.outline)
			return true
		}
		latest[e.outline.Key] = e.outline
		return false
	})
}
