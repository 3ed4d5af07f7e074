package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/ledger/mirror"
)

// How long a daemon that is about to exit may go on publishing.
const (
	flushWhenStopped = 2 * time.Second
	flushWhenIdle    = time.Minute
)

// mirroring is what a daemon runs from the time that it first has the home until it exits.
type mirroring struct {
	// finishOwn ends the publishing to the mirror that has the home's whole ledger.
	finishOwn func(context.Context) error
	// teams is nil unless the daemon publishes to the streams that it finds in clusters.
	teams *team.Publisher
	// stopHosting is nil unless the daemon hosts the team's stream.
	stopHosting func()
}

// newAnnouncer returns that of a daemon that hosts the team's stream, with the host.
func newAnnouncer(cfg Config) *team.Announcer {
	a := &team.Announcer{Host: mirror.NewHost(operation.NATSDir(cfg.Home.Dir), cfg.Log), Log: cfg.Log}
	if cfg.NATS.Shared() {
		a.MovedTo = cfg.NATS.Server()
	}
	return a
}

// ownMirror returns the mirror that gets the home's whole ledger: the external one, the stream that the daemon hosts, or
// else the home's embedded one, whose config is not [mirror.Config.Shared].
func (d *daemon) ownMirror() mirror.Config {
	if d.announcer != nil && !d.config.NATS.Shared() {
		return d.announcer.Host.Config()
	}
	return d.config.NATS
}

// startMirroring does so once.
func (d *daemon) startMirroring() {
	if d.mirroring != nil {
		return
	}
	cfg := d.config
	d.mirroring = &mirroring{}
	own := d.ownMirror()
	if d.announcer != nil {
		d.mirroring.stopHosting = d.host()
	}
	d.mirroring.finishOwn = mirror.PublishInBackground(cfg.Home.Ledger, own, operation.NATSDir(cfg.Home.Dir), cfg.Log)
	if !own.Shared() {
		role := team.Daemon
		if cfg.UntilIdle {
			role = team.AutomaticDaemon
		}
		d.mirroring.teams = team.StartPublisher(cfg.Home, role, cfg.StateNamespace, cfg.Log)
	}
}

// host serves the team's stream until stop is called.
func (d *daemon) host() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = d.optional("serving the team's stream", d.announcer.Host.Run)(ctx) // it logs its failure
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// flushMirror sends what is left, for a time, and ends all that [daemon.startMirroring] has started.
func (d *daemon) flushMirror(ctx context.Context, timeout time.Duration) {
	m := d.mirroring
	if m == nil {
		return
	}
	if m.stopHosting != nil {
		defer m.stopHosting()
	}
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// The embedded server goes first, so that no other process waits for it while a cluster is down.
	err := m.finishOwn(ctx)
	if m.teams != nil {
		err = errors.Join(err, m.teams.Finish(ctx))
	}
	if err != nil {
		d.config.Log.Warn("some events are left for the next daemon to mirror", "error", err)
	}
}

// mirrorServices returns those that a long-running daemon runs for the sake of the team's history.
func (d *daemon) mirrorServices() (services []service) {
	cfg := d.config
	if d.announcer != nil {
		services = append(services, d.announce)
	}
	if d.announcer != nil && cfg.NATS.Shared() {
		services = append(services, d.optional("forwarding the team's stream", func(ctx context.Context) {
			d.announcer.Host.Forward(ctx, cfg.NATS, cfg.Home.Ledger.ID())
		}))
	}
	if own := d.ownMirror(); cfg.Settle && own.Shared() {
		services = append(services, d.optional("keeping the fleet's state", func(ctx context.Context) { replica.KeepState(ctx, own, cfg.Log) }))
	}
	return services
}

func (d *daemon) announce(ctx context.Context) error {
	at, err := d.ownPlace()
	if err == nil {
		d.announcer.Run(ctx, at)
	}
	return err
}

// ownPlace returns the state namespace in the cluster that the daemon was started for.
func (d *daemon) ownPlace() (team.Place, error) {
	access, err := d.access()
	if err != nil {
		return team.Place{}, err
	}
	access.Ledger = d.config.Home.Ledger.ID()
	c, err := cluster.Locate(access)
	return team.Place{Cluster: c, StateNamespace: d.config.StateNamespace}, err
}

// history returns the mirror that the daemon's services read: its own if that is shared, or else the team's stream in
// its cluster, if there is one. It waits while it cannot tell, and fails only when ctx ends.
func (d *daemon) history(ctx context.Context) (config mirror.Config, err error) {
	cfg := d.config
	if own := d.ownMirror(); own.Shared() {
		return own, nil
	}
	at, err := d.ownPlace()
	if err != nil {
		return cfg.NATS, nil //nolint:nilerr // a daemon needs no cluster of its own
	}
	policy := retry.Policy{First: time.Second, Longest: time.Minute, Notify: d.warnOnChange("the team's history cannot be read")}
	err = policy.Do(ctx, func() (err error) {
		config, _, err = team.FindHistory(ctx, cfg.Home.Dir, at, team.Patiently)
		return err
	})
	return config, err
}

// optional returns a service that the daemon can do without, so it outlasts its own failure.
func (d *daemon) optional(doing string, run func(context.Context)) service {
	return func(ctx context.Context) error {
		err := parallel.Safely(func() error {
			run(ctx)
			return nil
		})
		if err != nil {
			d.config.Log.Error("no longer "+doing, "error", err)
		}
		<-ctx.Done()
		return nil
	}
}
