package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// history is what the metrics need of a whole ledger or stream. It is never modified.
type history struct {
	at       position
	stats    []query.Stats
	clusters *projector.Directory
	// packages is the team's, under the identities of their clusters. It is nil for a home, which is cheap to ask at each scrape.
	packages []*projector.Summary
}

// position changes whenever a history does.
type position struct {
	head   events.Head
	stream streamPosition
}

// streamPosition is when a stream was created, and its first and last message.
type streamPosition struct {
	created    int64
	start, end uint64
}

// readFunc reads the history, or returns the known one if nothing has changed since.
type readFunc func(ctx context.Context, known *history) (*history, error)

// historyReader reads what `decklog stats` would in the same home: that home and, if it is shared, the mirror.
func historyReader(home *operation.Home, nats mirror.Config) readFunc {
	return func(ctx context.Context, known *history) (*history, error) {
		last, err := home.Ledger.Last(ctx)
		at := position{head: last.Head}
		if err == nil && nats.Shared() {
			at.stream, err = positionOf(ctx, nats)
		}
		switch {
		case err != nil || at == known.at:
			return known, err
		case nats.Shared():
			return readTeam(ctx, home, nats, at)
		}
		return readFigures(ctx, home, query.FromHome(home, projector.Filter{}), at)
	}
}

func readTeam(ctx context.Context, home *operation.Home, nats mirror.Config, at position) (*history, error) {
	fleet, err := query.ReadTeam(ctx, query.Stream{NATS: nats}, query.TeamOptions{Patience: requestTimeout})
	if err != nil {
		return nil, err
	}
	r := query.FromFleet(fleet.WithHome(home), projector.Filter{})
	read, err := readFigures(ctx, home, r, at)
	if err != nil {
		return nil, err
	}
	packages, err := r.Summaries(ctx, time.Time{})
	seen := map[events.Key]bool{} // one repeated series would fail the whole scrape
	for _, p := range packages {
		p.Key.Cluster = read.clusters.Identity(p.Key.Cluster)
		if !seen[p.Key] {
			seen[p.Key] = true
			read.packages = append(read.packages, p)
		}
	}
	return read, err
}

// positionOf returns the zero position for a stream that is missing.
func positionOf(ctx context.Context, nats mirror.Config) (streamPosition, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	m, err := mirror.Open(ctx, nats, "")
	if err != nil {
		return streamPosition{}, err
	}
	defer m.Close()
	stream, err := m.Snapshot(ctx)
	switch {
	case errors.Is(err, mirror.ErrNoStream):
		return streamPosition{}, nil
	case err != nil:
		return streamPosition{}, err
	}
	return streamPosition{created: stream.Created().UnixNano(), start: stream.Start(), end: stream.End()}, nil
}

// readFigures keeps the home's own id as a cluster's label, so that no series moves when other ledgers come and go.
func readFigures(ctx context.Context, home *operation.Home, r *query.Reader, at position) (*history, error) {
	stats, err := r.Stats(ctx, time.Time{}, time.Time{})
	if err != nil {
		return nil, err
	}
	clusters, err := r.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	own, err := operation.Read(ctx, home, projector.Clusters)
	clusters = clusters.AsKnownTo(own)
	for i := range stats {
		stats[i].Key.Cluster = clusters.Identity(stats[i].Key.Cluster)
	}
	return &history{at: at, stats: stats, clusters: clusters}, err
}
