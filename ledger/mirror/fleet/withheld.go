package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/decklog/decklog/events"
)

// span is the events from first to last.
type span struct{ first, last uint64 }

// claim is a stand-in as it was published. The stream may have some of its events all the same, and other claims
// that overlap it, if it holds what was published for several clusters, or the whole ledger as well.
type claim struct {
	events.Event
	run events.Withheld
}

// addClaim takes a stand-in, and reports whether it is new.
func (l *Ledger) addClaim(e events.Event, run events.Withheld) bool {
	if _, known := l.claims[span{run.From, e.Seq}]; known {
		return false
	}
	if l.claims == nil {
		l.claims = map[span]claim{}
	}
	l.claims[span{run.From, e.Seq}] = claim{e, run}
	l.claimed = max(l.claimed, e.Seq)
	l.unplaced = true
	_, shown := l.find(e.Seq)
	return !shown
}

// placeStandIns gives a ledger one stand-in for each run of events that are claimed as withheld, and that the
// stream lacks. A run also ends wherever a claim does, since another ledger may have been restored from there.
func (f *Fleet) placeStandIns(l *Ledger) {
	l.unplaced = false
	l.starts = map[uint64]uint64{}
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool { return e.standIn })
	claims := slices.SortedFunc(maps.Values(l.claims), func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.run.From, b.run.From), cmp.Compare(a.Seq, b.Seq))
	})
	hashes := map[uint64]string{}
	for _, c := range claims {
		hashes[c.run.From-1] = c.Prev
		hashes[c.Seq] = c.run.Hash
	}
	var placed []entry
	var longest claim
	cuts := slices.Sorted(maps.Keys(hashes))
	for i := 1; i < len(cuts); i++ {
		piece := span{cuts[i-1] + 1, cuts[i]}
		for ; len(claims) > 0 && claims[0].run.From <= piece.first; claims = claims[1:] {
			if claims[0].Seq > longest.Seq {
				longest = claims[0]
			}
		}
		if longest.Seq < piece.last {
			continue
		}
		for _, hole := range l.holes(piece) {
			if e, ok := f.standIn(l, hole, longest, hashes); ok {
				placed = append(placed, e)
				l.starts[hole.last] = hole.first
			}
		}
	}
	l.entries = append(l.entries, placed...)
	l.sortEntries()
	if len(l.entries) > 0 {
		l.Last, _ = f.event(l.entries[len(l.entries)-1]) // an error comes again when it is yielded
	}
}

// holes returns the parts of a span that the ledger has no entry for.
func (l *Ledger) holes(within span) (holes []span) {
	next := within.first
	for _, e := range l.entries[l.countThrough(within.first-1):l.countThrough(within.last)] {
		if e.seq > next {
			holes = append(holes, span{next, e.seq - 1})
		}
		next = e.seq + 1
	}
	if next <= within.last {
		holes = append(holes, span{next, within.last})
	}
	return holes
}

// standIn returns the entry for a hole in a claim. A hash at its ends that no claim has is that of the event beside it.
func (f *Fleet) standIn(l *Ledger, hole span, c claim, hashes map[uint64]string) (entry, bool) {
	neighbour := func(seq uint64) (e events.Event) {
		if found, ok := l.find(seq); ok {
			e, _ = f.event(found) // an error comes again when it is yielded
		}
		return e
	}
	prev, claimed := hashes[hole.first-1]
	if !claimed {
		prev = neighbour(hole.first - 1).Head().Hash
	}
	run := events.Withheld{From: hole.first, Hash: hashes[hole.last]}
	if run.Hash == "" {
		run.Hash = neighbour(hole.last + 1).Prev
	}
	if hole.first == c.run.From {
		run.Parent = c.run.Parent
	}
	e, err := run.StandIn(l.ID, hole.last, prev, c.Time)
	if err != nil {
		return entry{}, false // only a forged claim is that large, and the hole is then reported as a gap
	}
	f.standIns = append(f.standIns, e)
	return entry{seq: e.Seq, time: e.Time.UnixNano(), offset: int64(len(f.standIns) - 1), standIn: true}, true
}

// firstOf is [events.Event.First] for an entry.
func (l *Ledger) firstOf(e entry) uint64 {
	if e.standIn {
		return l.starts[e.seq]
	}
	return e.seq
}

// accountsFor reports whether the stream has an event, or a stand-in that reaches it.
func (l *Ledger) accountsFor(seq uint64) bool {
	_, found := l.find(seq)
	return found || seq <= l.claimed
}
