package query

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/projector"
)

// Stream says where ledgers are mirrored.
type Stream struct {
	NATS mirror.Config
	// HomeDir is the home whose embedded server is used if NATS has no URL.
	HomeDir string
	// Log, if set, is told of gaps and outages while a history follows the stream.
	Log *slog.Logger
}

// Fleet is every ledger that a stream held when it was read. It holds no
// connection, and keeps the events in a temporary file.
type Fleet struct {
	stream Stream
	// ledgers is nil if only the state was read, and state if that was not.
	ledgers  *fleet.Fleet
	state    []projector.Store
	warnings []string
	// clusters has the ids of the clusters that the fleet is limited to, or is nil for all.
	clusters map[string]bool
}

// ReadFleet reads a stream. One without any ledger is an error, so that it
// cannot be mistaken for a fleet without failures.
func ReadFleet(ctx context.Context, stream Stream) (*Fleet, error) {
	ledgers, err := replica.ReadFleet(ctx, stream.NATS, stream.HomeDir)
	if err != nil {
		return nil, err
	}
	return &Fleet{stream: stream, ledgers: ledgers, warnings: ledgers.Faults()}, nil
}

// ReadFleetPackage is like [ReadFleet], but reads only the subjects of the packages that have a name.
// It looks for gaps only in a stream that has lost messages.
func ReadFleetPackage(ctx context.Context, stream Stream, name string) (*Fleet, error) {
	return replica.Read(ctx, stream.NATS, stream.HomeDir, func(m *mirror.Mirror, snapshot mirror.Snapshot) (*Fleet, error) {
		ledgers, err := fleet.ReadPackage(ctx, m, name)
		if err != nil {
			return nil, err
		} else if snapshot.Whole() {
			return &Fleet{stream: stream, ledgers: ledgers, warnings: ledgers.Faults()}, nil
		}
		state, err := fleet.ReadState(ctx, m, replica.Projection())
		if err != nil {
			return nil, err
		}
		return &Fleet{stream: stream, ledgers: ledgers, warnings: state.Faults}, nil
	})
}

// ReadFleetState is like [ReadFleet], but reads only the events that JetStream's key-value store does not reflect yet. The
// fleet then answers for the present summaries, releases and failures. Any other question reads the whole stream each time.
func ReadFleetState(ctx context.Context, stream Stream) (*Fleet, error) {
	return readState(ctx, stream, fleet.ReadState)
}

// RebuildFleetState is like [ReadFleetState], but first makes that store anew from the stream.
func RebuildFleetState(ctx context.Context, stream Stream) (*Fleet, error) {
	return readState(ctx, stream, fleet.RebuildState)
}

func readState(ctx context.Context, stream Stream, read func(context.Context, *mirror.Mirror, fleet.Projection) (*fleet.State, error)) (*Fleet, error) {
	return replica.Read(ctx, stream.NATS, stream.HomeDir, func(m *mirror.Mirror, _ mirror.Snapshot) (*Fleet, error) {
		state, err := read(ctx, m, replica.Projection())
		if err != nil {
			return nil, err
		} else if len(state.Ledgers) == 0 {
			return nil, replica.NoLedger(m)
		}
		f := &Fleet{stream: stream, warnings: state.Faults}
		for _, documents := range slices.Backward(state.Ledgers) {
			f.state = append(f.state, documents)
		}
		return f, nil
	})
}

// Warnings describes the gaps in the stream, and whatever else may make an answer incomplete.
func (f *Fleet) Warnings() []string { return f.warnings }

// read returns the fleet's events.
func (f *Fleet) read(ctx context.Context) (*fleet.Fleet, error) {
	if f.ledgers != nil {
		return f.ledgers, nil
	}
	return replica.ReadFleet(ctx, f.stream.NATS, f.stream.HomeDir)
}

// InCluster returns the fleet limited to one cluster, under every id that its
// ledgers give that cluster. It fails if none of them knows the cluster.
func (f *Fleet) InCluster(target events.Target) (*Fleet, error) {
	known, err := f.knownClusters()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(known, func(c projector.Cluster) bool { return c.Target.SameCluster(target) })
	if i < 0 { // its CA may have been rotated since
		i = slices.IndexFunc(known, func(c projector.Cluster) bool { return c.Target.MayBeSameCluster(target) })
	}
	if i < 0 {
		return nil, badinput.Mark(fmt.Errorf("no ledger in the stream knows the cluster at %s (context %q)", target.Server, target.Context))
	}
	limited := *f
	limited.clusters = map[string]bool{}
	for _, c := range known {
		if c.Target.Resembles(known[i].Target) {
			limited.clusters[c.ID] = true
		}
	}
	return &limited, nil
}

// knownClusters returns each target by which a ledger has reached a cluster, with that ledger's id for it.
func (f *Fleet) knownClusters() (all []projector.Cluster, err error) {
	stores := f.state
	if stores == nil {
		if stores, err = replayBriefs(f.ledgers, time.Time{}, func(events.Key) bool { return true }); err != nil {
			return nil, err
		}
	}
	for _, s := range stores {
		some, err := projector.Clusters(s)
		if err != nil {
			return nil, err
		}
		for _, c := range some {
			all = append(all, *c)
		}
	}
	return all, nil
}

// FromFleet returns a reader of a fleet. Where several ledgers know a package,
// it answers with the state that builds on the others, as [projector.Newest] finds it.
func FromFleet(from *Fleet, filter projector.Filter) *Reader {
	return &Reader{fleetSource{from, filter}, filter}
}

// fleetSource replays events for every answer that the kept state does not give.
type fleetSource struct {
	*Fleet
	filter projector.Filter
}

func (f fleetSource) selects(key events.Key) bool {
	return f.filter.Matches(key) && (f.clusters == nil || f.clusters[key.Cluster])
}

func (f fleetSource) packages(ctx context.Context, at time.Time) (all []*projector.Package, err error) {
	ledgers, err := f.read(ctx)
	if err != nil {
		return nil, err
	}
	for _, l := range slices.Backward(ledgers.Leaves()) {
		some, err := projector.Replay(ledgers.Chain(l.ID), until(at, f.selects))
		if err != nil {
			return nil, replica.BlameMirrored(l.ID, err)
		}
		all = append(all, some...)
	}
	return projector.Newest(all), nil
}

func (f fleetSource) summaries(ctx context.Context, at time.Time) ([]*projector.Summary, error) {
	stores, err := f.briefs(ctx, at)
	if err != nil {
		return nil, err
	}
	return projector.NewestSummaries(stores, f.selects)
}

func (f fleetSource) releases(ctx context.Context, at time.Time) (all []*projector.Release, err error) {
	stores, err := f.briefs(ctx, at)
	if err != nil {
		return nil, err
	}
	for _, s := range stores {
		some, err := projector.Releases(s, f.filter)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(some, func(r *projector.Release) bool { return !f.selects(r.Key) })...)
	}
	return projector.NewestReleases(all), nil
}

// briefs returns the summaries, releases and clusters of each ledger at a time, starting with the one that wrote last.
func (f fleetSource) briefs(ctx context.Context, at time.Time) ([]projector.Store, error) {
	if f.state != nil && at.IsZero() {
		return f.state, nil
	}
	ledgers, err := f.read(ctx)
	if err != nil {
		return nil, err
	}
	return replayBriefs(ledgers, at, f.selects)
}

func replayBriefs(ledgers *fleet.Fleet, at time.Time, selects func(events.Key) bool) (all []projector.Store, err error) {
	for _, l := range slices.Backward(ledgers.Leaves()) {
		briefs, err := projector.ReplayBriefs(ledgers.Chain(l.ID), until(at, selects))
		if err != nil {
			return nil, replica.BlameMirrored(l.ID, err)
		}
		all = append(all, fleet.Documents(briefs))
	}
	return all, nil
}

func (f fleetSource) events(ctx context.Context, q ledger.Query, follow bool) eventLog {
	return func(yield func(events.Event, error) bool) {
		ledgers, err := f.read(ctx)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		for e, err := range ledgers.Events() {
			if (err != nil || q.Matches(e)) && !yield(e, err) {
				return
			}
		}
		if !follow {
			return
		}
		m, err := replica.Connect(ctx, f.stream.NATS, f.stream.HomeDir)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		defer m.Close()
		for e := range ledgers.Follow(ctx, m, cmp.Or(f.stream.Log, slog.New(slog.DiscardHandler))) {
			if q.Matches(e) && !yield(e, nil) {
				return
			}
		}
	}
}
