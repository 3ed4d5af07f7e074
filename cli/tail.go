package cli

import (
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// tail goes back through the index to where the last events begin, and reads
// on from there.
func (r homeRecord) tail(s selection, origins view.Origins) eventLog {
	return func(yield func(events.Event, error) bool) {
		before := &openings{record: r, needed: s.needsOrigins, of: map[string][]events.Event{}}
		var err error
		if s.read.After, err = r.tailStart(s, before); err != nil {
			yield(events.Event{}, err)
			return
		}
		left := s.tail
		for e, err := range r.events(s.read, s.follow) {
			if !s.follow && left == 0 {
				return // the rest was appended meanwhile
			}
			if _, met := origins[e.Operation]; err == nil && !met {
				origins[e.Operation], err = before.origin(e)
			}
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			if s.accepts(e, origins.Of(e)) {
				if left--; !yield(e, nil) {
					return
				}
			}
		}
	}
}

// tailStart returns the number of the event before the tail.
func (r homeRecord) tailStart(s selection, before *openings) (uint64, error) {
	last, err := r.home.Ledger.Last(r.interrupts.once)
	start, left := last.Head.Seq, s.tail
	if err != nil || left == 0 {
		return start, err
	}
	for e, err := range r.home.Ledger.Backward(r.interrupts.once, s.read) {
		var origin events.Origin
		if err == nil {
			origin, err = before.origin(e)
		}
		if err != nil {
			return 0, err
		}
		if !s.accepts(e, view.Origins{e.Operation: origin}.Of(e)) {
			continue
		}
		if start, left = e.Seq-1, left-1; left == 0 {
			break
		}
	}
	return start, nil
}

// openings looks up the events by which owners took their operations, for a
// reader that has not come past them.
type openings struct {
	record record
	needed bool
	of     map[string][]events.Event
}

// origin returns that of the owner whom an event's operation had before it.
func (o *openings) origin(e events.Event) (events.Origin, error) {
	if !o.needed || e.Operation == "" || e.Type == events.TypeOperationStarted {
		delete(o.of, e.Operation)
		return events.Origin{}, nil
	}
	if _, read := o.of[e.Operation]; !read {
		o.of[e.Operation] = nil
		for other, err := range o.record.events(ledger.Query{Operation: e.Operation}, false) {
			if err != nil {
				return events.Origin{}, err
			} else if view.HasOrigin(other.Type) {
				o.of[e.Operation] = append(o.of[e.Operation], other)
			}
		}
	}
	var origin events.Origin
	for _, opening := range o.of[e.Operation] {
		if opening.Seq < e.Seq {
			origin = view.Origins{}.Of(opening)
		}
	}
	return origin, nil
}

// tail counts what the fleet holds, and then passes over all but the last.
func (r *fleetRecord) tail(s selection, origins view.Origins) eventLog {
	return func(yield func(events.Event, error) bool) {
		surplus, counted := -s.tail, view.Origins{}
		for e, err := range r.events(s.read, false) {
			if err == nil && s.accepts(e, counted.Of(e)) {
				surplus++
			}
		}
		for e, err := range r.events(s.read, s.follow) {
			if err == nil && !s.accepts(e, origins.Of(e)) {
				continue
			}
			if surplus--; (err != nil || surplus < 0) && !yield(e, err) {
				return
			}
		}
	}
}
