package query

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/outline"
)

// LogOptions selects operations. Its zero value selects all that the reader's filter does.
type LogOptions struct {
	// Since and Until bound the times at which they started, both inclusive.
	Since, Until time.Time
	// Actor started or resumed them, and is one of the names that [ActorNames] returns.
	Actor     string
	Operation string
	// Type keeps those that have an event of it.
	Type events.Type
	// Image keeps those that changed a release which had or got an image that it matches.
	Image *ImageGlob
	// Outcomes keeps those that have any of them.
	Outcomes Outcomes
	// Drift adds the drift that was recorded outside any operation, as entries of the kind [Drift].
	Drift bool
	// Tail, if set, keeps only that many of the last that match.
	Tail *int
	// Follow yields each operation only once it is over, and goes on until the context ends. An
	// operation that was taken for [Interrupted] or [Unknown] comes again if its own end arrives.
	Follow bool
}

func (s LogOptions) accepts(o *Outline) bool {
	isActor := func(owner outline.Owner) bool {
		return slices.Contains(ActorNames(events.Event{Actor: owner.Actor}, owner.Origin), s.Actor)
	}
	switch {
	case o.Kind == Drift && !s.Drift,
		o.Started.Before(s.Since),
		!s.Until.IsZero() && o.Started.After(s.Until),
		s.Operation != "" && s.Operation != o.ID,
		s.Type != "" && !o.Types.Has(s.Type),
		s.Outcomes != 0 && !s.Outcomes.match(o),
		s.Actor != "" && !slices.ContainsFunc(o.Owners, isActor),
		s.Image != nil && !slices.ContainsFunc(o.Images, s.Image.Matches):
		return false
	}
	return true
}

const (
	// operationsPerRead bounds the memory that a log takes, and the time for which it holds a ledger.
	operationsPerRead = 512
	// followInterval is the time between two looks for new events.
	followInterval = 250 * time.Millisecond
)

// Log yields the selected operations in the causal order of their starts. It picks them from an index, and reads only their events.
func (r *Reader) Log(ctx context.Context, opts LogOptions) iter.Seq2[*Operation, error] {
	return func(yield func(*Operation, error) bool) {
		x := newIndex(r.source)
		defer x.close()
		for outlines, err := range x.batches(ctx, r.filter.Package, opts) {
			var ops []*Operation
			if err == nil {
				ops, err = x.read(ctx, outlines)
			}
			if err != nil {
				if !opts.Follow || ctx.Err() == nil {
					yield(nil, err)
				}
				return
			}
			for _, op := range ops {
				if !yield(op, nil) {
					return
				}
			}
		}
	}
}

// batches yields the outlines of a log, some at a time.
func (x *index) batches(ctx context.Context, pkg string, opts LogOptions) iter.Seq2[[]*Outline, error] {
	return func(yield func([]*Outline, error) bool) {
		if err := x.load(ctx, pkg, opts); err != nil {
			yield(nil, err)
			return
		}
		due := x.selected(opts)
		if opts.Tail != nil {
			due = due[max(len(due)-max(*opts.Tail, 0), 0):]
		}
		outcomes := map[string]events.Outcome{}
		if opts.Follow {
			due = slices.DeleteFunc(due, func(o *Outline) bool { return o.Outcome == Open })
			x.newlyOver(opts, outcomes)
		} else { // the other outlines would only take up memory
			due, x.set = slices.Clone(due), outline.Set{}
		}
		for {
			for batch := range slices.Chunk(due, operationsPerRead) {
				if !yield(batch, nil) {
					return
				}
			}
			if !opts.Follow {
				return
			}
			if err := x.awaitEvents(ctx); err != nil {
				yield(nil, err)
				return
			}
			due = x.newlyOver(opts, outcomes)
		}
	}
}

// newlyOver returns the selected drift since its last call, and the selected operations that
// are over with another outcome than the one that it has noted for their ids.
func (x *index) newlyOver(opts LogOptions, noted map[string]events.Outcome) (over []*Outline) {
	for _, o := range x.selected(opts) {
		if o.Outcome != Open && (o.Kind == Drift || noted[o.ID] != o.Outcome) {
			noted[o.ID] = o.Outcome
			over = append(over, o)
		}
	}
	x.set.SkipDrift()
	return over
}
