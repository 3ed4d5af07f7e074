package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/projector"
)

// TeamOptions says how [ReadTeam] reads.
type TeamOptions struct {
	// Package, if set, is the name of the only packages that will be asked about.
	Package string
	// Events has that package's events read at once, and not when a question needs them.
	Events bool
	// Patience is how long the server has for its first answer. Zero means no limit.
	Patience time.Duration
}

// ReadTeam is like [ReadFleetState], for a stream that [Fleet.WithHome] will complete. So
// a stream that is empty, or has yet to be created, is no error.
func ReadTeam(ctx context.Context, stream Stream, opts TeamOptions) (*Fleet, error) {
	f := &Fleet{stream: stream, pkg: opts.Package}
	m, snapshot, err := stream.open(ctx, opts.Patience)
	if m != nil {
		defer m.Close()
	}
	switch {
	case errors.Is(err, mirror.ErrNoStream), err == nil && snapshot.Empty():
		f.empty, f.ledgers = true, fleet.Empty()
		return f, nil
	case err == nil:
		err = f.readState(ctx, m, fleet.ReadState)
	}
	if err == nil && opts.Events && opts.Package != "" {
		f.ledgers, err = fleet.ReadPackage(ctx, m, opts.Package)
	}
	if err != nil {
		return nil, badinput.Mark(err)
	}
	return f, nil
}

// open connects, and asks how far the stream goes. The caller closes the mirror if there is one, even after an error.
func (s Stream) open(ctx context.Context, patience time.Duration) (*mirror.Mirror, mirror.Snapshot, error) {
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %s", patience))
		defer cancel()
	}
	m, err := replica.Connect(ctx, s.NATS, s.HomeDir)
	if err != nil {
		return nil, mirror.Snapshot{}, err
	}
	snapshot, err := m.Snapshot(ctx)
	return m, snapshot, err
}

// WithHome returns the union of a fleet from [ReadTeam] and a home, so that it also has what the home has
// not published. Limited to a cluster, it has this home's local packages and no other's.
func (f *Fleet) WithHome(h *site.Home) *Fleet {
	union := *f
	union.home = h
	return &union
}

// includeHome adds the home's events to the ledgers that have been read, once.
func (f *Fleet) includeHome(ctx context.Context) error {
	if f.home == nil || f.lineage != nil {
		return nil
	}
	last, err := f.home.Ledger.Last(ctx)
	if err != nil {
		return err
	}
	f.included = last.Head.Seq
	lineage := map[string]bool{f.home.Ledger.ID(): true}
	noted := func(log eventLog) eventLog {
		return func(yield func(events.Event, error) bool) {
			for e, err := range log {
				lineage[e.Ledger] = true
				if e.Seq > f.included || !yield(e, err) {
					return
				}
			}
		}
	}
	queries := []ledger.Query{{Package: f.pkg}}
	if f.pkg != "" {
		queries = append(queries, ledger.Query{Type: events.TypeLedgerRestored})
	}
	for _, q := range queries {
		if err := f.ledgers.Include(noted(f.home.Ledger.Events(ctx, q))); err != nil {
			return err
		}
	}
	f.lineage = lineage
	return nil
}

// homeBriefs returns the home's summaries, releases and clusters, or nothing if the fleet has no home.
func (f *Fleet) homeBriefs(ctx context.Context) ([]projector.Store, error) {
	if f.home == nil {
		return nil, nil
	}
	briefs, err := home.Read(ctx, f.home.Home, projector.Briefs)
	return []projector.Store{fleet.Documents(briefs)}, err
}

// isOthersLocal reports whether an event is about another home's local package, in a fleet that has none of those.
func (f *Fleet) isOthersLocal(e events.Event) bool {
	return f.clusters != nil && e.Local() && !f.lineage[e.Ledger]
}
