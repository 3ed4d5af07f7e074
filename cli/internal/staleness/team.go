package staleness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

// staleForTeam is [Check.staleAt] for the team's answer, in which the site's cluster has an id.
func (c *Check) staleForTeam(ctx context.Context, site *operation.Site, id string) ([]operation.Stale, error) {
	known, err := c.scope.KnownIn(ctx, id)
	if err != nil {
		return nil, err
	}
	filter := c.scope.Selected
	filter.Cluster = id
	namespaces := query.StateNamespaces(known)
	usual := cmp.Or(filter.StateNamespace, operation.DefaultStateNamespace)
	if len(namespaces) == 0 || c.scope.Gate && !slices.Contains(namespaces, usual) {
		namespaces = append(namespaces, usual)
	}
	found, err := query.Compare(ctx, site, known, filter, namespaces)
	if err != nil || !c.scope.Gate {
		return found.Stale, err
	}
	for ledger, open := range found.Open {
		if ledger != c.app.Home.Ledger.ID() {
			c.openElsewhere = append(c.openElsewhere, open...)
		}
	}
	return found.Stale, c.findBrokenReleases(ctx, site, id, namespaces)
}

// staleAnywhereForTeam asks each cluster on record. One that the team has left need not answer.
func (c *Check) staleAnywhereForTeam(ctx context.Context) (all []operation.Stale, failures error) {
	for _, entry := range c.scope.Clusters.Entries() {
		if entry.Identity == events.LocalCluster {
			continue
		}
		var found []operation.Stale
		site, err := c.scope.Reach(ctx, entry)
		if err == nil {
			found, err = c.staleForTeam(ctx, site, entry.Identity)
		} else if c.isVacated(ctx, entry.Identity) {
			continue
		}
		if all = append(all, found...); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the cluster %s: %w", entry.Name, err))
		}
	}
	return all, failures
}

// isVacated reports whether the team has no package left in a cluster, which may then be gone itself.
func (c *Check) isVacated(ctx context.Context, id string) bool {
	known, err := c.scope.KnownIn(ctx, id)
	return err == nil && len(known) > 0 && len(query.StateNamespaces(known)) == 0
}
