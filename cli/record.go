package cli

import (
	"iter"
	"time"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

type eventLog = iter.Seq2[events.Event, error]

// record is what a query reads: the home's ledger, or the fleet.
type record interface {
	// covers reports whether the command line selects a package.
	covers(events.Key) bool
	// packages returns the selected ones as they are, or were at a time.
	packages(at time.Time) ([]*projector.Package, error)
	// summaries sums those packages up.
	summaries(at time.Time) ([]*projector.Summary, error)
	// releases returns what had been observed by then of other tools' releases.
	releases(at time.Time) ([]*projector.Release, error)
	// events yields those of any package. To follow is to go on until a signal.
	events(q ledger.Query, follow bool) eventLog
	// tail yields the last events of a selection. It shows origins what came before.
	tail(s selection, origins view.Origins) eventLog
}

// openRecord returns a record that is usable even with [errUnknownCluster],
// and then covers every cluster.
func (a *app) openRecord(q query, args []string) (record, error) {
	if q.fleet {
		return a.openFleet(args)
	}
	f, err := a.scope(q, args)
	return homeRecord{a, f}, err
}

// packages answers a query with the state of packages, now or at a past time.
func (a *app) packages(q query, args []string) ([]*projector.Package, error) {
	r, err := a.openRecord(q, args)
	if err != nil {
		return nil, err
	}
	return r.packages(q.at.Time)
}

type homeRecord struct {
	*app
	filter projector.Filter
}

func (r homeRecord) covers(key events.Key) bool { return r.filter.Matches(key) }

func (r homeRecord) packages(at time.Time) ([]*projector.Package, error) {
	if at.IsZero() {
		return r.home.Packages(r.interrupts.once, r.filter)
	}
	return projector.Replay(r.events(ledger.Query{Package: r.filter.Package}, false), until(at, r.covers))
}

func (r homeRecord) summaries(at time.Time) ([]*projector.Summary, error) {
	if at.IsZero() {
		return r.home.Summaries(r.interrupts.once, r.filter)
	}
	return summarize(r.packages(at))
}

func (r homeRecord) releases(at time.Time) ([]*projector.Release, error) {
	if !at.IsZero() {
		return projector.ReplayReleases(r.events(ledger.Query{Package: r.filter.Package}, false), until(at, r.covers))
	}
	return operation.Read(r.interrupts.once, r.home, func(s projector.Store) ([]*projector.Release, error) {
		return projector.Releases(s, r.filter)
	})
}

func summarize(packages []*projector.Package, err error) ([]*projector.Summary, error) {
	summaries := make([]*projector.Summary, len(packages))
	for i, p := range packages {
		summaries[i] = p.Summary()
	}
	return summaries, err
}

func (r homeRecord) events(q ledger.Query, follow bool) eventLog {
	if follow {
		return r.home.Ledger.Follow(r.interrupts.once, q)
	}
	return r.home.Ledger.Events(r.interrupts.once, q)
}

// until accepts the events of some packages up to a time, or for the zero time,
// all. A clock may have jumped, so each package's history is cut at one point.
func until(at time.Time, covers func(events.Key) bool) func(events.Event) bool {
	past := map[events.Key]bool{}
	return func(e events.Event) bool {
		past[e.Key] = past[e.Key] || !at.IsZero() && e.Time.After(at)
		return covers(e.Key) && !past[e.Key]
	}
}
