package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/internal/service/metawatch"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/projector/resource"
)

// OwnCluster is the cluster that --crd or --settle has a daemon serve for everyone.
type OwnCluster struct {
	Runner *operation.Runner
	Log    *slog.Logger
	// Access returns the way there, the same each time.
	Access func() (cluster.Access, error)
	// InstallCRD makes the Package CRD part of reaching the cluster.
	InstallCRD bool
	// Settle has the operations of machines that are gone settled there.
	Settle bool

	// site is set once the cluster has been reached.
	site atomic.Pointer[operation.Site]
	// warned is the text of the last error that was logged.
	warned string
}

// Reach contacts the cluster once, and installs the CRD if that is asked for.
func (o *OwnCluster) Reach(ctx context.Context) error {
	access, err := o.Access()
	if err != nil {
		return err
	}
	site, err := o.Runner.Reach(ctx, access)
	if err != nil {
		return err
	}
	if o.InstallCRD {
		if err := installCRD(ctx, site, o.Log); err != nil {
			return fmt.Errorf("install the CRD %s: %w", resource.CRDName, err)
		}
	}
	o.site.Store(site)
	return nil
}

// ReachUnlessDown is like Reach, but only warns of an outage. [Service.Run] then goes on trying.
func (o *OwnCluster) ReachUnlessDown(ctx context.Context) error {
	err := o.Reach(ctx)
	if cluster.Transient(err) {
		o.warn(err)
		return nil
	}
	return err
}

// Ready returns nil once the cluster has been reached, and until then what is missing.
func (o *OwnCluster) Ready() error {
	switch {
	case o.site.Load() != nil:
		return nil
	case o.InstallCRD:
		return errors.New("the CRD is not installed yet")
	}
	return errors.New("the cluster has not answered yet")
}

// await returns the cluster once it has been reached, or nil if ctx ends first.
func (o *OwnCluster) await(ctx context.Context) *operation.Site {
	if site := o.site.Load(); site != nil {
		return site
	}
	policy := retry.Policy{First: time.Second, Longest: metawatch.OutagePause, Notify: func(err error, _ time.Duration) { o.warn(err) }}
	err := policy.Do(ctx, func() error {
		return parallel.Safely(func() error { return o.Reach(ctx) })
	})
	switch {
	case err != nil:
		return nil
	case o.InstallCRD:
		o.Log.Info("the CRD is installed")
	default:
		o.Log.Info("the cluster has answered")
	}
	return o.site.Load()
}

// warn logs an error unless it repeats the last.
func (o *OwnCluster) warn(err error) {
	if err.Error() == o.warned {
		return
	}
	o.warned = err.Error()
	goal := "reach the cluster"
	if o.InstallCRD {
		goal = "install the CRD"
	}
	o.Log.Warn("cannot "+goal+" yet, and will try again", "error", err)
}
