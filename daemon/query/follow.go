package query

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror/fleet"
)

// follow yields the events that come after those of ledgers, until ctx ends. It takes the
// home's own from the home, which has them first, and has some that it never publishes.
func (f *Fleet) follow(ctx context.Context, ledgers *fleet.Fleet) eventLog {
	streamed := func(ctx context.Context) eventLog {
		return func(yield func(events.Event, error) bool) {
			m, err := replica.Connect(ctx, f.stream.NATS, f.stream.HomeDir)
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			defer m.Close()
			for e := range ledgers.Follow(ctx, m, cmp.Or(f.stream.Log, slog.New(slog.DiscardHandler))) {
				if !f.lineage[e.Ledger] && !yield(e, nil) {
					return
				}
			}
		}
	}
	if f.home == nil || !f.home.Ledger.Exists() {
		return streamed(ctx)
	}
	return interleave(ctx, streamed, func(ctx context.Context) eventLog {
		return f.home.Ledger.Follow(ctx, ledger.Query{After: f.included, Package: f.pkg})
	})
}

// interleave yields the events of several logs as they come. Each log must end when its context does.
func interleave(ctx context.Context, logs ...func(context.Context) eventLog) eventLog {
	type result struct {
		event events.Event
		err   error
	}
	return func(yield func(events.Event, error) bool) {
		var reading sync.WaitGroup
		defer reading.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		results := make(chan result)
		for _, log := range logs {
			reading.Go(func() {
				for e, err := range log(ctx) {
					select {
					case results <- result{e, err}:
					case <-ctx.Done():
						return
					}
				}
			})
		}
		for {
			select {
			case r := <-results:
				if !yield(r.event, r.err) || r.err != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

// noteCluster adds to a limited fleet the id that a new ledger gives its cluster, if an event shows it.
func (f *Fleet) noteCluster(e events.Event) {
	if f.clusters == nil || f.clusters[e.Cluster] {
		return
	}
	var target events.Target
	switch payload, _ := e.Payload(); payload := payload.(type) { // whoever folds the event reports an error
	case events.OperationStarted:
		target = payload.Target
	case events.RecordAdopted:
		target = payload.Target
	case events.RevisionObserved:
		target = payload.Target
	default:
		return
	}
	if known := f.known.Locate(target); known != nil && f.clusters[known.Identity] {
		f.clusters[e.Cluster] = true
	}
}
