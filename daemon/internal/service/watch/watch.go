// Package watch keeps package secrets and Package resources true to the ledger. It restores a lost secret, records
// what other writers did, removes a package whose Package resource is deleted, and settles for machines that are gone.
package watch

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/service/metawatch"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// Service reconciles the packages of the runner's home with their clusters.
type Service struct {
	Runner  *operation.Runner
	Log     *slog.Logger
	Watches metawatch.Keeper
	// Access and StateNamespace are where the daemon was started.
	Access         cluster.Access
	StateNamespace string
	// Own, if set, is the cluster in whose StateNamespace every package is served, whoever deployed it.
	Own *OwnCluster
	// Removal holds the policy of the removals that deleted Package resources ask for.
	Removal operation.Request
}

// Run watches each state namespace in which the ledger has a live package, and the daemon's own once that has been
// reached, until ctx ends. It fails only if the ledger does.
func (s *Service) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	watchers := newWatcherSet(func(ns stateNamespace, own *events.Target) (stop func()) {
		r := s.reconciler()
		if own != nil && s.Own.Settle {
			r = r.settlingWhenGone()
		}
		ctx, stop := context.WithCancel(ctx)
		w := &watcher{packages: s.packagesIn(ns, own), reconcile: r.reconcile, log: s.Log}
		workers.Go(func() { w.run(ctx, s.Watches) })
		return stop
	})
	if s.Own != nil {
		watchOwn := func() {
			if site := s.Own.await(ctx); site != nil {
				watchers.start(stateNamespace{site.ID, s.StateNamespace}, &site.Target)
			}
		}
		if s.Own.Ready() == nil {
			watchOwn() // now, or it would replace a watcher that has just begun
		} else {
			workers.Go(watchOwn)
		}
	}
	return followLedger(ctx, s.Runner.Home, watchers)
}

// followLedger starts and stops watchers as state namespaces gain their first package and lose their last.
func followLedger(ctx context.Context, home *operation.Home, watchers *watcherSet) error {
	last, err := home.Ledger.Last(ctx)
	if err != nil {
		return err
	}
	keys, err := home.Keys(ctx, projector.Filter{})
	if err != nil {
		return err
	}
	for _, key := range keys {
		watchers.start(stateNamespaceOf(key), nil)
	}
	for e, err := range home.Ledger.Follow(ctx, ledger.Query{After: last.Head.Seq}) {
		if err != nil {
			return err
		}
		if emptiedBy(ctx, home, e) {
			watchers.stop(stateNamespaceOf(e.Key))
		} else {
			watchers.start(stateNamespaceOf(e.Key), nil)
		}
	}
	return nil
}

// emptiedBy reports whether an event has left its state namespace without packages.
func emptiedBy(ctx context.Context, home *operation.Home, e events.Event) bool {
	if e.Type != events.TypeSecretProjected && e.Type != events.TypeRemovalObserved && e.Type != events.TypeProjectionAbandoned {
		return false
	}
	left, err := home.Keys(ctx, projector.Filter{Cluster: e.Cluster, StateNamespace: e.StateNamespace})
	return err == nil && len(left) == 0
}

// Once takes one look at the state namespace that the daemon was started for, and logs what fails. It reconciles the
// packages whose Package resource was deleted or, with Own, which must have been reached, all packages.
func (s *Service) Once(ctx context.Context) {
	if err := parallel.Safely(func() error { return s.once(ctx) }); err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot look for deleted Packages", "error", err)
	}
}

// packagesAtOnce bounds how many packages [Service.Once] works on.
const packagesAtOnce = 8

func (s *Service) once(ctx context.Context) error {
	packages, ok := s.packagesAtStart(ctx)
	if !ok {
		return nil
	}
	r := s.reconciler()
	if s.Own != nil && s.Own.Settle {
		r = r.reclaiming()
	}
	site, listed, err := packages.list(ctx, allPackages)
	// One package's Lease or undo may take minutes, and must not hold up the others.
	failures, group := make([]error, len(listed)), parallel.NewGroup(packagesAtOnce)
	for i, p := range listed {
		if s.Own != nil || p.deleted {
			group.Go(func() error {
				failures[i] = parallel.Safely(func() error { return r.reconcile(ctx, site, p.Key) })
				return nil
			})
		}
	}
	return errors.Join(err, group.Wait(), errors.Join(failures...))
}

// packagesAtStart returns the packages where the daemon was started, or false if the ledger knows no cluster there.
func (s *Service) packagesAtStart(ctx context.Context) (packages, bool) {
	if s.Own != nil {
		site := s.Own.site.Load()
		return s.packagesIn(stateNamespace{site.ID, s.StateNamespace}, &site.Target), true
	}
	if c, err := cluster.Locate(s.Access); err == nil {
		if known, _, _ := s.Runner.Home.Recognize(ctx, c); known != nil {
			return s.packagesIn(stateNamespace{known.ID, s.StateNamespace}, nil), true
		}
	}
	return packages{}, false
}

func (s *Service) packagesIn(ns stateNamespace, own *events.Target) packages {
	return packages{runner: s.Runner, access: s.Access, in: ns, own: own}
}

func (s *Service) reconciler() reconciler {
	return reconciler{runner: s.Runner, log: s.Log, removal: s.Removal, lockTimeout: s.Runner.LockTimeout}
}
