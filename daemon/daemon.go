// Package daemon serves a home: it finishes the operations whose owners have
// died, keeps what is projected into clusters true, and mirrors the ledger.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/oklog/run"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
)

const (
	// leasePatience outlasts the Lease of a dead owner on another machine.
	leasePatience = 20 * time.Second
	flushTimeout  = 2 * time.Second
)

// Config says what a daemon serves, and how.
type Config struct {
	Home  *operation.Home
	Actor events.Actor
	Log   *slog.Logger
	// NATS is the mirror's URL. If it is empty, the daemon runs a server itself.
	NATS string
	// UntilIdle ends the daemon once nothing is left that it can do, or a
	// long-running one wants the home.
	UntilIdle bool
	// CRD installs the Package CRD where Access leads, and serves every package
	// in StateNamespace there, whoever deployed it.
	CRD            bool
	Access         cluster.Access
	StateNamespace string
	// Removal holds the policy of the removals that deleted
	// Package resources ask for.
	Removal operation.Request
}

var (
	errIdle      = errors.New("idle")
	errSucceeded = errors.New("a long-running daemon takes over")
)

type daemon struct {
	Config
	runner   *operation.Runner
	recovery *recovery
	// mirrored is the ledger's head when the last flush began.
	mirrored uint64
}

// Run serves the home until ctx ends, and then returns nil. Work in hand stays
// in the ledger for the next daemon. It returns [ErrServed] if another daemon
// has the home and will not give way.
func Run(ctx context.Context, cfg Config) error {
	cfg.Actor.Daemon = true
	d := &daemon{Config: cfg}
	d.runner = &operation.Runner{Home: cfg.Home, Actor: cfg.Actor, Progress: progressLog{cfg.Log}, LockTimeout: leasePatience}
	d.recovery = newRecovery(d.runner, cfg.Log, cfg.UntilIdle)
	for {
		release, err := d.claimHome(ctx)
		if err == nil {
			err = d.serve(ctx)
			release()
		}
		switch {
		case ctx.Err() != nil, errors.Is(err, errSucceeded):
			cfg.Log.Info("stopped")
			return nil //nolint:nilerr // being told to stop is no failure
		case !errors.Is(err, errIdle):
			return err
		}
		// Whoever appended while the lock was still held has started no daemon.
		if more, err := d.moreWork(ctx); err != nil || !more {
			return err
		}
	}
}

func (d *daemon) serve(ctx context.Context) error {
	own, err := d.ownSite(ctx)
	if err != nil {
		return err
	}
	copier, closeMirror := d.openMirror()
	defer closeMirror()
	d.Log.Info("serving", "home", d.Home.Dir, "ledger", d.Home.Ledger.ID(), "untilIdle", d.UntilIdle)

	var group run.Group
	add := func(actor func(context.Context) error) {
		ctx, cancel := context.WithCancel(ctx)
		group.Add(func() error { return actor(ctx) }, func(error) { cancel() })
	}
	chores := make(chan struct{})
	add(func(ctx context.Context) error { return d.recovery.run(ctx, chores) })
	if copier != nil {
		add(func(ctx context.Context) error {
			copier.Run(ctx, d.Log)
			return nil
		})
	}
	if d.UntilIdle {
		add(d.awaitSuccessor)
		add(func(ctx context.Context) error {
			d.sweep(ctx, own)
			close(chores)
			<-ctx.Done()
			return nil
		})
	} else {
		add(func(ctx context.Context) error { return d.watchClusters(ctx, own) })
	}
	err = group.Run()
	return errors.Join(err, d.flush(context.WithoutCancel(ctx), copier))
}

// openMirror returns nil if there can be no mirror, which must not stop recovery.
func (d *daemon) openMirror() (_ *mirror.Mirror, closeAll func()) {
	url, stopServer := d.NATS, func() {}
	if url == "" {
		dir := filepath.Join(d.Home.Dir, "nats")
		server, err := mirror.StartEmbedded(dir)
		if err != nil {
			d.Log.Error("events are not mirrored", "error", err)
			return nil, stopServer
		}
		d.Log.Info("the embedded NATS server is up", "urlFile", filepath.Join(dir, "url"))
		url, stopServer = server.URL(), server.Stop
	}
	copier, err := mirror.Connect(d.Home.Ledger, url)
	if err != nil {
		d.Log.Error("events are not mirrored", "error", err)
		return nil, stopServer
	}
	return copier, func() {
		copier.Close()
		stopServer()
	}
}

func (d *daemon) flush(ctx context.Context, copier *mirror.Mirror) (err error) {
	if d.mirrored, err = d.head(ctx); err != nil || copier == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if err := copier.Sync(ctx); err != nil {
		d.Log.Warn("some events are left for the next daemon to mirror", "error", err)
	}
	return nil
}

func (d *daemon) moreWork(ctx context.Context) (bool, error) {
	head, err := d.head(ctx)
	if err != nil {
		return false, err
	}
	due, err := d.recovery.due(ctx)
	return head > d.mirrored || len(due) > 0, err
}

func (d *daemon) head(ctx context.Context) (seq uint64, err error) {
	err = d.Home.Ledger.View(ctx, func(v *ledger.View) error {
		seq = v.Head().Seq
		return nil
	})
	return seq, err
}

// progressLog turns a runner's progress into log records.
type progressLog struct{ log *slog.Logger }

func (p progressLog) Notice(text string) { p.log.Info(text) }

func (p progressLog) Event(e events.Event) {
	attrs := []slog.Attr{slog.Uint64("seq", e.Seq), slog.String("package", e.Slug())}
	switch payload, _ := e.Payload(); payload := payload.(type) {
	case events.StepStarted:
		attrs = append(attrs, slog.String("step", payload.ID))
	case events.StepFinished:
		attrs = append(attrs, slog.String("step", payload.ID), slog.String("outcome", string(payload.Outcome)))
	case events.OperationFinished:
		attrs = append(attrs, slog.String("outcome", fmt.Sprintf("%s (%s)", payload.Outcome, payload.Reason)))
	}
	p.log.LogAttrs(context.Background(), slog.LevelInfo, string(e.Type), attrs...)
}
