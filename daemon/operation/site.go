package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Site is a cluster that has answered, under the name that the ledger has for
// it, or else what [Runner.Local] returns.
type Site struct {
	ID string
	*cluster.Cluster
	tracer *tracer
}

func (s *Site) local() bool { return s.ID == events.LocalCluster }

// Reach contacts the cluster that access leads to.
func (r *Runner) Reach(ctx context.Context, access cluster.Access) (*Site, error) {
	site, err := r.locate(access)
	if err != nil {
		return nil, Refuse(err)
	}
	waiting, stop := r.untilCancelled(ctx)
	defer stop()
	if err := site.Identify(waiting); err != nil {
		return nil, Refuse(err)
	}
	known, err := Read(ctx, r.Home, func(s projector.Store) (*projector.Cluster, error) { return projector.Identify(s, site.Target) })
	site.ID = site.Cluster.ID()
	if known != nil {
		site.ID = known.ID
	}
	return site, err
}

// locate returns a site that has not been contacted, and has no id yet.
func (r *Runner) locate(access cluster.Access) (*Site, error) {
	if r.Home != nil { // a copy of a ledger is verified without one
		access.Ledger = r.Home.Ledger.ID()
	}
	if access.Waiting == nil {
		access.Waiting = func(what string) { r.notice("waiting for " + what) }
	}
	t := r.newTracer(access)
	access.Trace = t.trace
	c, err := cluster.Locate(access)
	return &Site{Cluster: c, tracer: t}, err
}

// recognizeTimeout bounds a query's one request.
const recognizeTimeout = 3 * time.Second

// Recognize returns the cluster on record that c leads to, or nil. It contacts
// c only if the ledger knows its address under another CA. If c then gives no
// answer, it returns the cluster last seen at that address, and why that is a guess.
func (h *Home) Recognize(ctx context.Context, c *cluster.Cluster) (known *projector.Cluster, doubt, err error) {
	all, err := Read(ctx, h, projector.Clusters)
	if err != nil {
		return nil, nil, err
	}
	if known := projector.Match(all, c.Target); known != nil {
		return known, nil, nil
	}
	i := slices.IndexFunc(all, func(known *projector.Cluster) bool { return known.Target.MayBeSameCluster(c.Target) })
	if i < 0 {
		return nil, nil, nil
	}
	limited, cancel := context.WithTimeoutCause(ctx, recognizeTimeout, fmt.Errorf("no answer within %s", recognizeTimeout))
	defer cancel()
	if doubt := c.Identify(limited); doubt != nil {
		return all[i], doubt, context.Cause(ctx)
	}
	return projector.Match(all, c.Target), nil, nil
}

// Revisit contacts a known cluster the way that it was last reached.
func (r *Runner) Revisit(ctx context.Context, id string, known events.Target) (*Site, error) {
	return r.revisit(ctx, id, known, cluster.Access{Kubeconfig: known.Kubeconfig, Context: known.Context})
}

// revisit fails unless access leads to the known cluster. It does not so much
// as contact a server at another address.
func (r *Runner) revisit(ctx context.Context, id string, known events.Target, access cluster.Access) (*Site, error) {
	if id == events.LocalCluster {
		return localSite(known, r.newTracer(access)), nil
	}
	site, err := r.locate(access)
	if err == nil && site.Target.MayBeSameCluster(known) {
		waiting, stop := r.untilCancelled(ctx)
		defer stop()
		err = site.Identify(waiting)
	}
	if err != nil {
		return nil, err
	}
	if !site.Target.SameCluster(known) {
		return nil, fmt.Errorf("context %q now leads to another cluster (at %s) than the one on record (at %s)",
			site.Target.Context, site.Target.Server, known.Server)
	}
	site.ID = id
	return site, nil
}

// Keys lists the packages that a filter selects at a site: those that are live
// in the ledger, and those with a secret in the filter's state namespace, or
// else in the default one.
func (r *Runner) Keys(ctx context.Context, site *Site, f projector.Filter) ([]events.Key, error) {
	f.Cluster = site.ID
	keys, err := r.Home.Keys(ctx, f)
	if err != nil || site.local() {
		return keys, err
	}
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	stored, _, err := clusterstate.List(ctx, clients, cmp.Or(f.StateNamespace, DefaultStateNamespace))
	for _, s := range stored {
		key := s.Package.Key
		key.Cluster = site.ID
		if f.Matches(key) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// Marks returns the events that the package secrets in a namespace name.
func (s *Site) Marks(ctx context.Context, namespace string) ([]events.Mark, error) {
	if s.local() {
		return nil, nil
	}
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	stored, unread, err := clusterstate.List(ctx, clients, namespace)
	var marks []events.Mark
	for _, s := range stored {
		marks = append(marks, events.Mark{Ledger: s.Package.Ledger, Head: s.Package.Head})
	}
	return marks, cmp.Or(err, unread)
}
