package query

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// HistoryOptions selects events. Its zero value selects all that the reader's filter does.
type HistoryOptions struct {
	// Since and Until bound the events' times, both inclusive.
	Since, Until time.Time
	// Actor is one of the names that [ActorNames] returns.
	Actor     string
	Operation string
	Type      events.Type
	// Tail, if set, keeps only that many of the last events that match. It may be zero.
	Tail *int
	// Follow goes on yielding new events until the context ends, which is not an error.
	Follow bool
	// Masked hides the secrets that show by their form in the data of events, for those that an
	// earlier version wrote. [events.Event.Bytes] stays as it is stored.
	Masked bool

	// Origins, if not nil, is kept up to date, so that [Origins.Of] answers for each
	// event as it is yielded, even if the start of its operation is not selected.
	Origins Origins
	// Excluded, if set, is called for each event that is read and that the reader's
	// filter leaves out. It is not called with Tail.
	Excluded func(events.Event)
}

// History yields the selected events in order. Events about a ledger itself,
// such as its restoration, belong to the history of every cluster.
func (r *Reader) History(ctx context.Context, opts HistoryOptions) iter.Seq2[events.Event, error] {
	selected := r.selected(ctx, opts)
	if !opts.Masked {
		return selected
	}
	return func(yield func(events.Event, error) bool) {
		for e, err := range selected {
			if !yield(byForm.Stored(e), err) {
				return
			}
		}
	}
}

func (r *Reader) selected(ctx context.Context, opts HistoryOptions) iter.Seq2[events.Event, error] {
	s := r.newSelection(opts)
	if opts.Tail != nil {
		return r.source.tail(ctx, s, max(*opts.Tail, 0))
	}
	return func(yield func(events.Event, error) bool) {
		for e, err := range r.source.events(ctx, s.read, s.Follow) {
			if err == nil && s.Excluded != nil && !s.inScope(e) {
				s.Excluded(e)
			}
			if (err != nil || s.accepts(e, s.Origins.Of(e))) && !yield(e, err) {
				return
			}
		}
	}
}

// selection is a [HistoryOptions] combined with a reader's filter.
type selection struct {
	HistoryOptions
	selects func(events.Key) bool
	// wanted matches the events to yield. read also matches those that tell their origins.
	wanted, read ledger.Query
	needsOrigins bool
}

func (r *Reader) newSelection(opts HistoryOptions) selection {
	q := ledger.Query{Package: r.filter.Package, Operation: opts.Operation, Type: opts.Type}
	s := selection{HistoryOptions: opts, selects: r.source.selects, wanted: q, read: q, needsOrigins: opts.Actor != "" || opts.Origins != nil}
	if s.needsOrigins {
		s.read.Type = "" // only the event that starts or resumes an operation names its Kubernetes user
	}
	if s.Origins == nil {
		s.Origins = Origins{}
	}
	return s
}

func (s selection) inScope(e events.Event) bool { return e.Package == "" || s.selects(e.Key) }

func (s selection) accepts(e events.Event, origin events.Origin) bool {
	inTime := !e.Time.Before(s.Since) && (s.Until.IsZero() || !e.Time.After(s.Until))
	return inTime && s.inScope(e) && s.wanted.Matches(e) && (s.Actor == "" || slices.Contains(ActorNames(e, origin), s.Actor))
}
