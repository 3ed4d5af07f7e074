package choose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// currentEntry returns the cluster on record that the context leads to, or nil. It contacts
// the cluster only if no ledger has reached that at the same address, with the same CA.
func (s *Scope) currentEntry(stream *query.Fleet) (*projector.DirectoryEntry, error) {
	if s.Refreshed != nil {
		return s.Clusters.Locate(s.Refreshed.Target), nil
	}
	c, err := cluster.Locate(s.App.Access)
	if err != nil && s.App.Given.Context != "" {
		return s.clusterNamed(err)
	} else if err != nil {
		return nil, nil //nolint:nilerr // the home's reader reports it, unless there are local packages
	}
	ctx := s.App.Context()
	known, err := s.team.KnownClusters(ctx)
	if err != nil || slices.ContainsFunc(known, func(k *projector.Cluster) bool { return k.Target.SameCluster(c.Target) }) {
		return s.Clusters.Locate(c.Target), err
	} else if len(known) == 0 {
		return nil, nil
	}
	doubt := s.identify(c)
	if entry := s.Clusters.Locate(c.Target); entry != nil {
		s.warnOfDoubt(c, doubt)
		return entry, nil
	}
	if doubt != nil && !errors.Is(doubt, context.Canceled) {
		s.App.Warn("the cluster may be on record at another address, but cannot be asked which it is: " + doubt.Error())
	}
	if s.App.NATS.Shared() || c.Target.UID != "" {
		return nil, context.Cause(ctx)
	}
	// One who may not read the UID can still tell: a cluster's own stream has no other cluster's events.
	if known, err = stream.KnownClusters(ctx); err != nil || len(known) == 0 {
		return nil, err
	}
	return s.Clusters.Entry(known[0].ID), nil
}

// identify asks a cluster for its UID. A login plugin may take its time.
func (s *Scope) identify(c *cluster.Cluster) error {
	ctx := s.App.Context()
	if !c.UsesPlugin() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.patience(), fmt.Errorf("no answer within %s", s.patience()))
		defer cancel()
	}
	err := c.Identify(ctx)
	s.LoggedIn = err == nil
	return err
}

// clusterNamed returns the cluster whose name is given as --context, for which the kubeconfig has given an error.
func (s *Scope) clusterNamed(noContext error) (*projector.DirectoryEntry, error) {
	entry, err := s.Clusters.Find(s.App.Access.Context)
	if err != nil {
		return nil, app.Usagef("%w\nNor is it a cluster's name: %w", noContext, err)
	}
	return entry, nil
}

// SiteOf returns the selected cluster, which c must lead to, under the id that the home has for it if it has one.
func (s *Scope) SiteOf(c *cluster.Cluster) (*operation.Site, error) {
	if s.Refreshed != nil {
		return s.Refreshed, nil
	}
	site := &operation.Site{ID: s.Selected.Cluster, Cluster: c}
	if s.team == nil {
		return site, nil
	}
	known, err := s.inHome(c.Target)
	if known != nil {
		site.ID = known.ID
	}
	return site, err
}

// KnownIn returns the team's present summaries of the selected packages in the cluster that has an id.
func (s *Scope) KnownIn(ctx context.Context, id string) ([]*projector.Summary, error) {
	filter := s.Selected
	filter.Cluster, filter.AndLocal = "", false
	return query.FromFleet(s.team.LimitTo(s.Clusters, id), filter).Summaries(ctx, time.Time{})
}

// knownAt returns the summaries that a stream, which may be nil, has of the packages in the cluster that a target leads to.
func knownAt(ctx context.Context, stream *query.Fleet, target events.Target, filter projector.Filter) ([]*projector.Summary, error) {
	if stream == nil {
		return nil, nil
	}
	clusters, err := stream.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	entry := clusters.Locate(target)
	if entry == nil {
		return nil, nil
	}
	return query.FromFleet(stream.LimitTo(clusters, entry.Identity), filter).Summaries(ctx, time.Time{})
}

// Reach returns the site of a cluster on record, by the way that the home last reached it or else by a context
// that leads there. It never reads a kubeconfig that only the stream names.
func (s *Scope) Reach(ctx context.Context, entry *projector.DirectoryEntry) (*operation.Site, error) {
	runner := operation.Runner{Home: s.App.Home}
	own, err := operation.Read(ctx, s.App.Home, projector.Clusters)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(own, func(c *projector.Cluster) bool { return slices.Contains(entry.IDs, c.ID) }); i >= 0 {
		return runner.Revisit(ctx, own[i].ID, own[i].Target)
	}
	known, err := s.team.KnownClusters(ctx)
	if err != nil {
		return nil, err
	}
	known = slices.DeleteFunc(known, func(c *projector.Cluster) bool { return !slices.Contains(entry.IDs, c.ID) })
	contexts := []string{s.App.Access.Context, entry.Name}
	for _, c := range known {
		contexts = append(contexts, c.Target.ContextName())
	}
	access := s.App.Access
	for _, access.Context = range slices.Compact(contexts) {
		c, err := cluster.Locate(access)
		if err == nil && slices.ContainsFunc(known, func(k *projector.Cluster) bool { return k.Target.SameCluster(c.Target) }) {
			return runner.Reach(ctx, access)
		}
	}
	return nil, errors.New("no context of the kubeconfig is known to lead there; --fleet answers from the record, and asks no cluster")
}

// inHome returns the home's record of the cluster that a target leads to, or nil.
func (s *Scope) inHome(target events.Target) (*projector.Cluster, error) {
	return operation.Read(s.App.Context(), s.App.Home, func(state projector.Store) (*projector.Cluster, error) {
		return projector.Identify(state, target)
	})
}
