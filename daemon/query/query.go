// Package query answers questions about packages: their state, their failures
// and their history, now or at a past time.
//
// A [Reader] answers from one home's ledger ([FromHome]) or from all the ledgers
// in a NATS stream ([FromFleet]). It changes nothing, and works while the
// cluster is down. [Choose] and [ChoosePackage] resolve a package's name.
//
// Errors that the caller's input causes match operation.ErrInput.
package query

import (
	"context"
	"iter"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

type eventLog = iter.Seq2[events.Event, error]

// Reader answers queries about the packages that a filter selects. Where a
// method takes a time, the zero time means now.
type Reader struct {
	source source
	filter projector.Filter
}

// source is the selected packages of a home or of a fleet.
type source interface {
	selects(events.Key) bool
	packages(ctx context.Context, at time.Time) ([]*projector.Package, error)
	summaries(ctx context.Context, at time.Time) ([]*projector.Summary, error)
	releases(ctx context.Context, at time.Time) ([]*projector.Release, error)
	// events yields the events that match q, whether or not their packages are
	// selected. With follow, it then waits for more until ctx ends.
	events(ctx context.Context, q ledger.Query, follow bool) eventLog
	// tail yields the last n events that s accepts, and more if s follows.
	tail(ctx context.Context, s selection, n int) eventLog
}

// Packages returns the state of the packages at a time, removed ones included. Their failures
// are masked, as an earlier version recorded them whole.
func (r *Reader) Packages(ctx context.Context, at time.Time) ([]*projector.Package, error) {
	packages, err := r.source.packages(ctx, at)
	for _, p := range packages {
		maskPackage(p)
	}
	return packages, err
}

// Summaries sums up what [Reader.Packages] returns. For a home's present state it is far cheaper.
func (r *Reader) Summaries(ctx context.Context, at time.Time) ([]*projector.Summary, error) {
	summaries, err := r.source.summaries(ctx, at)
	for _, s := range summaries {
		maskSummary(s)
	}
	return summaries, err
}

// Releases returns what a daemon had observed, by a time, of other tools' Helm releases.
func (r *Reader) Releases(ctx context.Context, at time.Time) ([]*projector.Release, error) {
	return r.source.releases(ctx, at)
}

// Exists reports whether the filter selects any package or observed release. It
// tells a misspelt name from a package that has nothing to show.
func (r *Reader) Exists(ctx context.Context) (bool, error) {
	packages, err := r.Summaries(ctx, time.Time{})
	if err != nil || len(packages) > 0 {
		return len(packages) > 0, err
	}
	releases, err := r.Releases(ctx, time.Time{})
	return len(releases) > 0, err
}

func summarize(packages []*projector.Package, err error) ([]*projector.Summary, error) {
	summaries := make([]*projector.Summary, len(packages))
	for i, p := range packages {
		summaries[i] = p.Summary()
	}
	return summaries, err
}

// until returns a predicate for one pass over a log. It accepts a selected
// package's events up to the first that is later than at, and none after that,
// even if the clock then went back. With the zero time it accepts them all.
func until(at time.Time, selects func(events.Key) bool) func(events.Event) bool {
	ended := map[events.Key]bool{}
	return func(e events.Event) bool {
		if !at.IsZero() && e.Time.After(at) {
			ended[e.Key] = true
		}
		return selects(e.Key) && !ended[e.Key]
	}
}
