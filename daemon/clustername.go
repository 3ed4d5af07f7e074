package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/internal/service/metawatch"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/projector"
)

// nameCluster is a service that puts the name of the daemon's cluster on record, and waits out an outage to do so.
func (d *daemon) nameCluster(ctx context.Context) error {
	known, err := operation.Read(ctx, d.config.Home, projector.Clusters)
	if err != nil {
		return err
	}
	// Only a daemon that serves a cluster takes a name back. Any other may have been started in any context.
	mayWithdraw := d.watcher.Own != nil && slices.ContainsFunc(known, func(c *projector.Cluster) bool { return c.DaemonName.Name != "" })
	if d.config.Access.Name != "" || mayWithdraw {
		access, err := pinContext(d.config.Access)
		if err != nil {
			return err
		}
		warn := d.warnOnChange("cannot record the cluster's name yet, and will try again")
		policy := retry.Policy{First: time.Second, Longest: metawatch.OutagePause, Notify: warn}
		_ = policy.Do(ctx, func() error { // it gives up only when the daemon stops
			site, err := d.runner.Reach(ctx, access)
			if err != nil {
				return err
			}
			return d.runner.NameCluster(ctx, site)
		})
	}
	<-ctx.Done()
	return nil
}
