package daemon

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oklog/run"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/service/account"
	"github.com/decklog/decklog/daemon/internal/service/homelock"
	"github.com/decklog/decklog/daemon/internal/service/metawatch"
	"github.com/decklog/decklog/daemon/internal/service/metrics"
	"github.com/decklog/decklog/daemon/internal/service/observe"
	"github.com/decklog/decklog/daemon/internal/service/progress"
	"github.com/decklog/decklog/daemon/internal/service/recovery"
	"github.com/decklog/decklog/daemon/internal/service/sign"
	"github.com/decklog/decklog/daemon/internal/service/watch"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/team"
)

// A service runs until its context ends. If it returns sooner, the daemon stops serving.
type service func(context.Context) error

// daemon holds the services that a [Config] asks for.
type daemon struct {
	config   Config
	runner   *operation.Runner
	metrics  *metrics.Metrics
	signer   *sign.Service
	watcher  *watch.Service
	accounts *account.Service
	// observer is nil unless some namespace is observed.
	observer *observe.Service
	// announcer is nil unless the daemon hosts the team's stream.
	announcer *team.Announcer
	// access returns the way to the cluster that the daemon was started for, the same each time.
	access func() (cluster.Access, error)

	// serving is set while the daemon has the home.
	serving atomic.Bool
	// mirroring is set once the daemon publishes.
	mirroring *mirroring
}

func wire(cfg Config) *daemon {
	cfg.Actor = cfg.Actor.AsDaemon()
	runner := &operation.Runner{Home: cfg.Home, Actor: cfg.Actor, Signer: cfg.Signer, Trace: cfg.Access.Trace, LockTimeout: operation.LeaseTimeout}
	d := &daemon{config: cfg, runner: runner, signer: sign.New(runner.SignHead, cfg.Log)}
	if cfg.Team {
		d.announcer = newAnnouncer(cfg)
	}
	d.metrics = metrics.New(cfg.Home, d.ownMirror())
	d.accounts = account.New(d.recordInterruptions, cfg.Log)
	runner.Progress = progress.NewLog(cfg.Log, d.signer.Appended, d.accounts.Appended, d.metrics.Count)

	watches := metawatch.Keeper{Log: cfg.Log, Failing: d.metrics.WatchesFailing}
	access := sync.OnceValues(func() (cluster.Access, error) { return pinContext(cfg.Access) })
	d.access = access
	d.watcher = &watch.Service{
		Runner: runner, Log: cfg.Log, Watches: watches, Access: cfg.Access, StateNamespace: cfg.StateNamespace, Removal: cfg.Removal,
	}
	if cfg.CRD || cfg.Settle {
		d.watcher.Own = &watch.OwnCluster{Runner: runner, Log: cfg.Log, Access: access, InstallCRD: cfg.CRD, Settle: cfg.Settle}
	}
	if len(cfg.Observe) > 0 {
		d.observer = &observe.Service{
			Runner: runner, Log: cfg.Log, Watches: watches, Access: access, Namespaces: cfg.Observe, Repair: cfg.Repair, RepairRequest: cfg.Removal,
		}
	}
	return d
}

// reachOwn contacts the cluster that the daemon was started for.
func (d *daemon) reachOwn(ctx context.Context) (*operation.Site, error) {
	access, err := d.access()
	if err != nil {
		return nil, err
	}
	return d.runner.Reach(ctx, access)
}

// warnOnChange returns a retry's listener, which logs each error unless it repeats the last.
func (d *daemon) warnOnChange(message string) func(error, time.Duration) {
	var warned string
	return func(err error, _ time.Duration) {
		if err.Error() != warned {
			warned = err.Error()
			d.config.Log.Warn(message, "error", err)
		}
	}
}

// pinContext fixes the kubeconfig context that is current now, so that switching
// contexts later does not move the daemon to another cluster.
func pinContext(access cluster.Access) (cluster.Access, error) {
	c, err := cluster.Locate(access)
	if err != nil {
		return cluster.Access{}, operation.Refuse(err)
	}
	access.Kubeconfig, access.Context = c.Target.Kubeconfig, c.Target.Context
	return access, nil
}

// runUntilStopped is the long-running daemon, which watches for work and never is idle.
func (d *daemon) runUntilStopped(ctx context.Context) (idle bool, err error) {
	cfg := d.config
	release, err := homelock.TakeOver(ctx, cfg.Home.Dir, cfg.Log)
	if err != nil {
		return false, err
	}
	defer release()
	if own := d.watcher.Own; own != nil {
		if err := own.ReachUnlessDown(ctx); err != nil {
			return false, err
		}
	}

	services := []service{recovery.New(d.runner, cfg.Log, recovery.KeepTrying).Run, d.watcher.Run, d.nameCluster, d.accounts.Run}
	if d.observer != nil {
		services = append(services, d.observer.Run)
	}
	if cfg.Notify.Webhook != nil {
		services = append(services, d.notifier(ctx, cfg.Notify))
	}
	services = append(services, d.mirrorServices()...)
	return false, d.serve(ctx, services...)
}

// runUntilIdle is the automatic daemon, which looks for work once and stays only for recoveries.
func (d *daemon) runUntilIdle(ctx context.Context) (idle bool, err error) {
	cfg := d.config
	recoverer := recovery.New(d.runner, cfg.Log, recovery.OutagesOnly)
	var observeErr error // it is kept for the end, so that it stops no recovery
	serveOnce := func() error {
		release, err := homelock.Claim(ctx, cfg.Home.Dir)
		if err != nil {
			return err
		}
		defer release()
		if own := d.watcher.Own; own != nil {
			if err := own.Reach(ctx); err != nil {
				return err
			}
		}
		looked := make(chan struct{})
		return d.serve(ctx,
			func(ctx context.Context) error { return recoverer.RunUntilIdle(ctx, looked) },
			func(ctx context.Context) error { return homelock.AwaitTakeover(ctx, cfg.Home.Dir) },
			func(ctx context.Context) error {
				d.watcher.Once(ctx)
				d.accounts.Once(ctx)
				if d.observer != nil {
					observeErr = d.observer.Once(ctx)
				}
				close(looked)
				<-ctx.Done()
				return nil
			})
	}
	for {
		if err := serveOnce(); ctx.Err() != nil || !errors.Is(err, recovery.ErrIdle) {
			return false, err
		}
		// A process that appended while the lock was held has started no daemon, so look once more.
		if due, err := recoverer.Due(ctx); err != nil || len(due) == 0 {
			return true, errors.Join(err, observeErr)
		}
	}
}

// serve mirrors, signs and runs some services, until ctx ends or one of them returns. The caller has the home.
func (d *daemon) serve(ctx context.Context, services ...service) error {
	cfg := d.config
	d.startMirroring()
	d.serving.Store(true)
	defer d.serving.Store(false)
	cfg.Log.Info("serving", "home", cfg.Home.Dir, "ledger", cfg.Home.Ledger.ID(), "untilIdle", cfg.UntilIdle)

	// The signer stops after the services, whose last events it has to sign.
	stopSigning := d.signer.Start(ctx)
	defer stopSigning()

	var group run.Group
	for _, service := range services {
		ctx, cancel := context.WithCancel(ctx)
		group.Add(func() error {
			return parallel.Safely(func() error { return service(ctx) })
		}, func(error) { cancel() })
	}
	return group.Run()
}

// ready asks neither NATS nor a cluster, since the daemon serves on without any one of them.
func (d *daemon) ready(ctx context.Context) error {
	if !d.serving.Load() {
		return errors.New("not serving the home yet")
	}
	if own := d.watcher.Own; own != nil {
		if err := own.Ready(); err != nil {
			return err
		}
	}
	if d.announcer != nil {
		if err := d.announcer.Ready(); err != nil {
			return err
		}
	}
	_, err := d.config.Home.Ledger.Last(ctx)
	return err
}
