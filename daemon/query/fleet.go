package query

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/daemon/internal/site"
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
	// pkg is the only package whose events are read, if it is set.
	pkg string
	// empty is set if the stream has no message, or does not exist.
	empty bool
	// clusters has the ids of the cluster that the fleet is limited to, and is nil for all clusters. known is the directory that they are from.
	clusters map[string]bool
	known    *projector.Directory

	// home is nil unless the fleet is the union with one. Once its events up to the number
	// included are among ledgers, lineage has the ids that they were written under.
	home     *site.Home
	included uint64
	lineage  map[string]bool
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
		}
		f := &Fleet{stream: stream, pkg: name, ledgers: ledgers, warnings: ledgers.Faults()}
		if snapshot.Whole() {
			return f, nil
		}
		return f, f.readState(ctx, m, fleet.ReadState)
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

// stateReader is [fleet.ReadState] or [fleet.RebuildState].
type stateReader func(context.Context, *mirror.Mirror, fleet.Projection) (*fleet.State, error)

func readState(ctx context.Context, stream Stream, read stateReader) (*Fleet, error) {
	return replica.Read(ctx, stream.NATS, stream.HomeDir, func(m *mirror.Mirror, _ mirror.Snapshot) (*Fleet, error) {
		f := &Fleet{stream: stream}
		if err := f.readState(ctx, m, read); err != nil {
			return nil, err
		} else if len(f.state) == 0 {
			return nil, replica.NoLedger(m)
		}
		return f, nil
	})
}

func (f *Fleet) readState(ctx context.Context, m *mirror.Mirror, read stateReader) error {
	state, err := read(ctx, m, replica.Projection())
	if err != nil {
		return err
	}
	f.warnings, f.state = state.Faults, []projector.Store{}
	for _, documents := range slices.Backward(state.Ledgers) {
		f.state = append(f.state, documents)
	}
	return nil
}

// Warnings describes the gaps in the stream, and whatever else may make an answer incomplete.
func (f *Fleet) Warnings() []string { return f.warnings }

// read returns the fleet's events. Only a union with a home keeps those that it had to fetch.
func (f *Fleet) read(ctx context.Context) (_ *fleet.Fleet, err error) {
	switch {
	case f.ledgers != nil:
	case f.home == nil:
		return replica.ReadFleet(ctx, f.stream.NATS, f.stream.HomeDir)
	case f.pkg == "":
		f.ledgers, err = replica.ReadFleet(ctx, f.stream.NATS, f.stream.HomeDir)
	default:
		var read *Fleet
		if read, err = ReadFleetPackage(ctx, f.stream, f.pkg); err == nil {
			f.ledgers = read.ledgers
		}
	}
	if err != nil {
		f.ledgers = nil
		return nil, err
	}
	return f.ledgers, f.includeHome(ctx)
}

// stores returns the present summaries, releases and clusters of each ledger: first the home's, and then those of the one that wrote last.
func (f *Fleet) stores(ctx context.Context) ([]projector.Store, error) {
	own, err := f.homeBriefs(ctx)
	if err != nil || f.state != nil || f.empty {
		return append(own, f.state...), err
	}
	replayed, err := replayBriefs(f.ledgers, time.Time{}, func(events.Key) bool { return true })
	return append(own, replayed...), err
}

// InCluster returns the fleet limited to one cluster, under every id that its
// ledgers give that cluster. It fails if none of them knows the cluster.
func (f *Fleet) InCluster(target events.Target) (*Fleet, error) {
	clusters, err := f.directory(context.Background())
	if err != nil {
		return nil, err
	}
	return f.InClusterOf(clusters, target)
}

// InClusterOf is [Fleet.InCluster] for a caller that has the result of [Fleet.Clusters].
func (f *Fleet) InClusterOf(clusters *projector.Directory, target events.Target) (*Fleet, error) {
	entry := clusters.Locate(target)
	if entry == nil {
		return nil, badinput.Mark(fmt.Errorf("no ledger in the stream knows the cluster at %s (context %q)", target.Server, target.Context))
	}
	return f.LimitTo(clusters, entry.Identity), nil
}

// LimitTo returns the fleet limited to the cluster that has an id in the result of [Fleet.Clusters].
func (f *Fleet) LimitTo(clusters *projector.Directory, id string) *Fleet {
	limited := *f
	limited.clusters, limited.known = map[string]bool{}, clusters
	for _, alias := range clusters.Entry(id).IDs {
		limited.clusters[alias] = true
	}
	return &limited
}

// directory is like [Fleet.Clusters], and goes by what has been read.
func (f *Fleet) directory(ctx context.Context) (*projector.Directory, error) {
	stores, err := f.stores(ctx)
	if err != nil {
		return nil, err
	}
	return projector.NewDirectory(stores...)
}

// KnownClusters returns each target by which a ledger has reached a cluster, with that ledger's id for it, the one seen
// last first. A fleet of which only one package's events were read knows only that package's clusters, and its home's.
func (f *Fleet) KnownClusters(ctx context.Context) (all []*projector.Cluster, err error) {
	stores, err := f.stores(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range stores {
		some, err := projector.Clusters(s)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	slices.SortStableFunc(all, func(a, b *projector.Cluster) int { return b.LastSeen.Compare(a.LastSeen) })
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
	withLocal := key.Local() && f.home != nil && f.filter.AndLocal
	return f.filter.Matches(key) && (f.clusters == nil || f.clusters[key.Cluster] || withLocal)
}

// selectsShared is like selects, and leaves out the local packages if only the home's own count.
func (f fleetSource) selectsShared(key events.Key) bool {
	return f.selects(key) && (f.clusters == nil || !key.Local())
}

func (f fleetSource) packages(ctx context.Context, at time.Time) (all []*projector.Package, err error) {
	ledgers, err := f.read(ctx)
	if err != nil {
		return nil, err
	}
	if f.home != nil { // it comes first, to win where another ledger knows just as much
		if all, err = (homeSource{f.home, f.filter}).packages(ctx, at); err != nil {
			return nil, err
		}
		all = slices.DeleteFunc(all, func(p *projector.Package) bool { return !f.selects(p.Key) })
	}
	for _, l := range slices.Backward(ledgers.Leaves()) {
		some, err := projector.Replay(ledgers.Chain(l.ID), until(at, f.selectsShared))
		if err != nil {
			return nil, replica.BlameMirrored(l.ID, err)
		}
		all = append(all, some...)
	}
	clusters, err := f.directory(ctx)
	if err != nil {
		return nil, err
	}
	return clusters.Newest(all), nil
}

func (f fleetSource) summaries(ctx context.Context, at time.Time) ([]*projector.Summary, error) {
	stores, err := f.briefs(ctx, at)
	if err != nil {
		return nil, err
	}
	shared, err := projector.NewestSummaries(stores, f.selectsShared)
	if err != nil || f.home == nil || f.clusters == nil || !f.filter.AndLocal {
		return shared, err
	}
	onlyLocal := f.filter
	onlyLocal.Cluster = events.LocalCluster
	local, err := homeSource{f.home, onlyLocal}.summaries(ctx, at)
	return append(shared, local...), err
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
	if len(all) == 0 {
		return nil, nil
	}
	clusters, err := projector.NewDirectory(stores...)
	if err != nil {
		return nil, err
	}
	return clusters.NewestReleases(all), nil
}

// briefs returns the summaries, releases and clusters of each ledger at a time, starting with the one that wrote last.
func (f fleetSource) briefs(ctx context.Context, at time.Time) ([]projector.Store, error) {
	if at.IsZero() {
		return f.stores(ctx)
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
	wanted := func(e events.Event) bool { return q.Matches(e) && !f.isOthersLocal(e) }
	return func(yield func(events.Event, error) bool) {
		ledgers, err := f.read(ctx)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		for e, err := range ledgers.Events() {
			if (err != nil || wanted(e)) && !yield(e, err) {
				return
			}
		}
		if !follow {
			return
		}
		for e, err := range f.follow(ctx, ledgers) {
			f.noteCluster(e)
			if (err != nil || wanted(e)) && !yield(e, err) {
				return
			}
		}
	}
}
