package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

const (
	// defaultCheckTimeout is the most that a silent cluster adds to a query.
	defaultCheckTimeout = time.Second
	// gateCheckTimeout leaves a gate, which fails without an answer, the time for a login plugin.
	gateCheckTimeout = time.Minute
	maxStaleWarnings = 10
)

// checkCluster is [scope.lookAtCluster] for a query that answers whether or not the cluster does.
func (s *scope) checkCluster() map[events.Key]operation.Stale {
	found, _ := s.lookAtCluster() // it has said why
	stale := map[events.Key]operation.Stale{}
	for _, p := range found {
		stale[p.Key] = p
	}
	return stale
}

// lookAtCluster says on standard error where the cluster has moved on from the present state in the ledger,
// or else that this was not checked. That is an error unless the user asked for it. It follows [scope.reader].
func (s *scope) lookAtCluster() ([]operation.Stale, error) {
	// A refresh passes over a package that another machine is working on, so a gate looks again.
	if s.fleet || s.refresh && !s.gate || !s.at.IsZero() || s.selected.Cluster == events.LocalCluster {
		return nil, nil
	}
	const unchecked = "This is as the ledger last saw it. Whether the cluster has moved on was not checked: "
	if s.checkTimeout <= 0 {
		s.progress.Notice(unchecked + "--check-timeout is " + s.checkTimeout.String())
		return nil, nil
	}
	found, err := s.findStale()
	if err != nil {
		s.progress.Notice(unchecked + err.Error())
	}
	for _, p := range found[:min(len(found), maxStaleWarnings)] {
		s.progress.Notice(fmt.Sprintf("warning: the cluster has moved on, and this ledger is stale for %s: %s; --refresh reads it", label(p.Key), p))
	}
	if more := len(found) - maxStaleWarnings; more > 0 {
		s.progress.Notice("warning: it is stale for " + view.Count(more, "more package") + " too")
	}
	return found, err
}

func (s *scope) findStale() ([]operation.Stale, error) {
	timeout := s.checkTimeout
	if s.gate && !s.checkFlag.Changed {
		timeout = gateCheckTimeout
	}
	ctx, cancel := context.WithTimeoutCause(s.interrupts.once, timeout, fmt.Errorf("no answer within %s; --check-timeout waits longer", timeout))
	defer cancel()
	switch {
	case s.allClusters && s.gate:
		return s.staleAnywhere(ctx)
	case s.allClusters:
		return nil, errors.New("--all-clusters asks none")
	}
	access := s.access
	access.Ledger = s.home.Ledger.ID()
	c, err := cluster.Locate(access)
	if err != nil {
		return nil, err
	}
	if c.UsesPlugin() && !s.checkFlag.Changed && !s.gate {
		return nil, errors.New("logging in may need a person; --check-timeout 10s asks the cluster anyway")
	}
	return s.staleAt(ctx, &operation.Site{ID: s.selected.Cluster, Cluster: c})
}

func (s *scope) staleAt(ctx context.Context, site *operation.Site) ([]operation.Stale, error) {
	filter := s.selected
	filter.Cluster = site.ID
	found, err := s.home.Stale(ctx, site.Cluster, filter)
	if err == nil && s.gate {
		err = s.lookAsGate(ctx, site, filter)
	}
	return found, err
}

// staleAnywhere asks each cluster in the ledger, the way that it was last reached.
func (s *scope) staleAnywhere(ctx context.Context) (all []operation.Stale, failures error) {
	clusters, err := operation.Read(ctx, s.home, projector.Clusters)
	if err != nil {
		return nil, err
	}
	if len(clusters) == 0 {
		return nil, errors.New("this ledger knows of no cluster")
	}
	runner := operation.Runner{Home: s.home}
	for _, known := range clusters {
		if known.ID == events.LocalCluster {
			continue
		}
		var found []operation.Stale
		site, err := runner.Revisit(ctx, known.ID, known.Target)
		if err == nil {
			found, err = s.staleAt(ctx, site)
		}
		if all = append(all, found...); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the cluster at %s: %w", known.Target.Server, err))
		}
	}
	return all, failures
}

// staleness says what the cluster holds of a package, or is empty if the ledger is not known to be stale.
func staleness(stale map[events.Key]operation.Stale, key events.Key) string {
	if p, found := stale[key]; found {
		return p.String()
	}
	return ""
}
