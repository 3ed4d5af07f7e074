package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/deploy"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Site is a cluster that has answered, or else what [Runner.Local] returns. Its field ID is the name that the
// ledger has for it, and it embeds a [cluster.Cluster]. Its method CheckSecrets returns an error if a package
// secret cannot be read, since [Runner.Keys] and Home.Stale pass over such a package.
type Site = site.Site

// Reach contacts the cluster that access leads to.
func (r *Runner) Reach(ctx context.Context, access cluster.Access) (*Site, error) {
	c := r.caller()
	ctx, stop := c.UntilCancelled(ctx)
	defer stop()
	at, err := site.Reach(ctx, c.Home, c.Access(access))
	if err == nil && r.Reached != nil {
		r.Reached(at)
	}
	return at, err
}

// ReachFor is like [Runner.Reach], for a deploy of pkg. If no cluster is in reach,
// the package needs none and access has no context or override, it returns [Runner.Local].
func (r *Runner) ReachFor(ctx context.Context, access cluster.Access, pkg *spec.Package) (*Site, error) {
	at, err := r.Reach(ctx, access)
	cancelled := ctx.Err() != nil || r.Cancel != nil && r.Cancel.Err() != nil
	named := access.Context != "" || !access.Overrides.IsZero()
	if !errors.Is(err, ErrInput) || cancelled || named || deploy.NeedsCluster(pkg) {
		return at, err
	}
	r.notice(fmt.Sprintf("%s needs no cluster and none is in reach, so only this home's ledger records it (%s)", pkg.Name, err))
	return r.Local(ctx, access)
}

// Local returns the site [events.LocalCluster], which cannot be connected to. Its
// packages have no secret and no Lease. Their commands and waits use the
// kubeconfig of access as it is when they run, since one of them may make a cluster.
func (r *Runner) Local(ctx context.Context, access cluster.Access) (*Site, error) {
	c := r.caller()
	return site.Local(ctx, c.Home, c.Access(access))
}

// Revisit contacts a known cluster the way that it was last reached.
func (r *Runner) Revisit(ctx context.Context, id string, known events.Target) (*Site, error) {
	return r.caller().Revisit(ctx, id, known, site.LastAccess(known))
}

// Keys lists the packages that a filter selects at a site: those that are live
// in the ledger, and those with a secret in the filter's state namespace, or
// else in the default one.
func (r *Runner) Keys(ctx context.Context, at *Site, f projector.Filter) ([]events.Key, error) {
	f.Cluster = at.ID
	keys, err := r.Home.Keys(ctx, f)
	if err != nil {
		return keys, err
	}
	stored, err := at.StoredKeys(ctx, f)
	for _, key := range stored {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// Find is like [query.ChoosePackage] for the package that a filter names in a cluster.
// It asks the cluster too, and so finds what Zarf or another home deployed.
// If accept is not nil, only the keys that it accepts are considered.
func (r *Runner) Find(ctx context.Context, at *Site, filter projector.Filter, accept func(events.Key) bool) (events.Key, error) {
	rejected := func(key events.Key) bool { return accept != nil && !accept(key) }
	filter.Cluster = at.ID
	keys, err := r.Keys(ctx, at, filter)
	if err != nil {
		return events.Key{}, err
	}
	keys = slices.DeleteFunc(keys, rejected)
	if len(keys) > 0 {
		return query.Choose(filter.Package, keys)
	}
	removed, err := r.Home.Packages(ctx, filter)
	if err != nil {
		return events.Key{}, err
	}
	p, err := query.ChoosePackage(filter.Package, slices.DeleteFunc(removed, func(p *projector.Package) bool { return rejected(p.Key) }))
	if err != nil {
		return events.Key{}, err
	}
	return p.Key, nil
}
