// Package observe records what other tools do to Helm's releases, and the drift of the packages that the ledger knows.
// It watches metadata only, and reads a package's records and objects when those have changed.
package observe

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/internal/service/metawatch"
	"github.com/decklog/decklog/daemon/internal/service/queue"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// comparedAfter lists the events that can leave a package at rest in a new state.
var comparedAfter = []events.Type{events.TypeSecretProjected, events.TypeProjectionAbandoned, events.TypeRecordAdopted, events.TypeRemovalObserved}

// Service observes one cluster.
type Service struct {
	Runner  *operation.Runner
	Log     *slog.Logger
	Watches metawatch.Keeper
	// Access returns the way to the cluster, the same each time.
	Access func() (cluster.Access, error)
	// Namespaces lists those to observe. An empty name stands for all.
	Namespaces []string
	// Repair lists, as globs, the packages whose drifted objects are restored, under the policy of RepairRequest.
	Repair        []string
	RepairRequest operation.Request
}

// Once records what has happened so far.
func (s *Service) Once(ctx context.Context) error {
	if _, err := s.Access(); err != nil {
		return err
	}
	var releasesErr error
	for _, namespace := range s.Namespaces {
		releases := s.releaseWatch(namespace, func(events.Release) {})
		releasesErr = errors.Join(releasesErr, parallel.Safely(func() error { return releases.List(ctx) }))
	}
	checks, keys, driftErr := s.connect(ctx)
	for _, key := range keys {
		driftErr = errors.Join(driftErr, parallel.Safely(func() error {
			_, err := checks.of(key, func(footprint) {}).run(ctx, marks{all: true})
			return err
		}))
	}
	return cmp.Or(releasesErr, driftErr)
}

// Run records until ctx ends. It compares a package with the cluster whenever the ledger, one of its releases or one
// of its objects changes. It fails only if the kubeconfig or the ledger does.
func (s *Service) Run(ctx context.Context) error {
	if _, err := s.Access(); err != nil {
		return err
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	due := queue.New[events.Key](ctx)
	var packages *tracker
	packages = newTracker(s.Namespaces, due.Add, func(kind watchedKind) (stop func()) {
		ctx, stop := context.WithCancel(ctx)
		workers.Go(func() { s.Watches.Keep(ctx, objectWatch(kind, s.reach, packages)) })
		return stop
	})
	for _, namespace := range s.Namespaces {
		workers.Go(func() { s.Watches.Keep(ctx, s.releaseWatch(namespace, packages.releaseChanged)) })
	}

	last, err := s.Runner.Home.Ledger.Last(ctx)
	if err != nil {
		return err
	}
	checks, keys, ok := s.awaitCluster(ctx)
	if !ok {
		return nil
	}
	workers.Go(func() {
		due.Work(ctx, packages.check, func(key events.Key, err error) {
			s.Log.Warn("cannot look for drift", "package", key.Slug(), "error", err)
		})
	})
	changed := func(key events.Key) {
		packages.packageChanged(key, func(follow func(footprint)) checkFunc { return checks.of(key, follow).run })
	}
	for _, key := range keys {
		changed(key)
	}
	for e, err := range s.Runner.Home.Ledger.Follow(ctx, ledger.Query{After: last.Head.Seq}) {
		if err != nil {
			return err
		}
		if e.Cluster == checks.site.ID && slices.Contains(comparedAfter, e.Type) {
			changed(e.Key)
		}
	}
	return nil
}

func (s *Service) reach(ctx context.Context) (*operation.Site, error) {
	access, err := s.Access()
	if err != nil {
		return nil, err
	}
	return s.Runner.Reach(ctx, access)
}

// connect returns the means to compare the cluster's packages, and those packages.
func (s *Service) connect(ctx context.Context) (*checks, []events.Key, error) {
	site, err := s.reach(ctx)
	if err != nil {
		return nil, nil, err
	}
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, nil, err
	}
	keys, err := s.Runner.Home.Keys(ctx, projector.Filter{Cluster: site.ID})
	return &checks{runner: s.Runner, site: site, clients: clients, observed: s.Namespaces, repairGlobs: s.Repair, repairRequest: s.RepairRequest}, keys, err
}

// awaitCluster connects, or reports false if ctx ends first. It logs nothing, since the watch on Helm's records fails too.
func (s *Service) awaitCluster(ctx context.Context) (c *checks, keys []events.Key, ok bool) {
	err := retry.Policy{First: 250 * time.Millisecond, Longest: metawatch.OutagePause}.Do(ctx, func() (err error) {
		c, keys, err = s.connect(ctx)
		return err
	})
	return c, keys, err == nil
}
