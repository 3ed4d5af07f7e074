// Package daemon serves a home: it finishes the operations whose owners have died,
// keeps the package secrets and Package resources up to date, and mirrors the ledger.
package daemon

import (
	"context"
	"errors"
	"log/slog"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/service/homelock"
	"github.com/decklog/decklog/daemon/internal/service/metrics"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

// Config says what a daemon serves, and how.
type Config struct {
	Home  *operation.Home
	Actor events.Actor
	Log   *slog.Logger
	// Signer, if set, signs what the daemon appends.
	Signer *signing.Signer
	// NATS is where the mirror is. Without a URL, the daemon runs a server itself, and
	// also sends each cluster's events to the team's stream there, if it has one.
	NATS mirror.Config
	// Team has a long-running daemon host that stream, where Access leads, as the pod of its
	// chart does. If NATS has a URL, the daemon forwards the stream there.
	Team bool
	// Notify says whom to tell of failures, interruptions and drift. With UntilIdle, nobody is told.
	Notify NotifyConfig
	// Listen is the address for health checks and metrics, if any.
	Listen string
	// UntilIdle ends the daemon once nothing is left that it can do, or a
	// long-running one wants the home. It waits up to ten minutes for a cluster
	// that a recovery needs.
	UntilIdle bool
	// CRD installs the Package CRD where Access leads, and serves every package
	// in StateNamespace there, whoever deployed it.
	CRD bool
	// Settle serves those packages too, and settles each operation whose machine is gone.
	Settle         bool
	Access         cluster.Access
	StateNamespace string
	// Observe lists the namespaces, where Access leads, in which the revisions
	// that other tools make and the drift of packages are recorded. An empty name stands for all.
	Observe []string
	// Repair lists, as globs, the packages whose drifted objects an observing daemon restores.
	Repair []string
	// Removal holds the policy of the removals that deleted
	// Package resources ask for, and of those repairs.
	Removal operation.Request
}

// ErrServed is wrapped by the error of a daemon that finds its home taken.
var ErrServed = homelock.ErrServed

// Run serves the home until ctx ends, and then returns nil. Work in hand stays
// in the ledger for the next daemon. It returns [ErrServed] if another daemon
// has the home and will not give way.
func Run(ctx context.Context, cfg Config) error {
	if cfg.Team && cfg.UntilIdle {
		return operation.Refuse(errors.New("only a long-running daemon can host the team's stream"))
	}
	d := wire(cfg)
	if cfg.Listen != "" {
		stopListening, err := metrics.Listen(cfg.Listen, d.metrics, d.ready, cfg.Log)
		if err != nil {
			return operation.Refuse(err)
		}
		defer stopListening()
	}

	// The mirror is flushed after the home's lock is released, so that no recovery waits for NATS.
	flushTimeout := flushWhenStopped
	defer func() { d.flushMirror(ctx, flushTimeout) }()

	runServices := d.runUntilStopped
	if cfg.UntilIdle {
		runServices = d.runUntilIdle
	}
	idle, err := runServices(ctx)
	switch {
	case idle:
		flushTimeout = flushWhenIdle
	case ctx.Err() != nil, errors.Is(err, homelock.ErrTakenOver):
		cfg.Log.Info("stopped")
		return nil
	}
	return err
}
