package operation

import (
	"context"
	"fmt"
	"sync"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

var (
	errNoLease = fmt.Errorf("%w: it was never taken", cluster.ErrLeaseLost)
	// errTurnOver ends a session when another process of its home has become the package's owner.
	errTurnOver = engine.TakenOver("it has the Lease")
)

// session connects one call to one package in a cluster. Its clients can read
// from the start, and write once it has the Lease. At the local site it has neither.
type session struct {
	*Runner
	site *Site
	key  events.Key
	// ctx ends when the process must let go, or the Lease is lost.
	ctx context.Context
	end context.CancelCauseFunc

	// turn and lease are set once the session owns the package.
	turn    *home.Turn
	lease   *cluster.Lease
	clients *cluster.Clients
	helm    *helm.Client
	store   *clusterstate.Store
	steps   *step.Env
	// push says how the cluster's registry and git server are reached.
	push   spec.PushOptions
	warned sync.Map
}

// newSession returns a session that the caller must end.
func (r *Runner) newSession(ctx context.Context, site *Site, key events.Key) (*session, error) {
	s := &session{Runner: r, site: site, key: key}
	s.ctx, s.end = context.WithCancelCause(ctx)
	redactor := &redact.Redactor{}
	site.tracer.maskWith(s.ctx, redactor)
	var clients *cluster.Clients
	var watches *health.Watches
	if !site.local() {
		var err error
		clients, err = site.Connect(s.ctx, cluster.Options{Hold: s.awaitLease, Warnings: s, Waiting: s.sayWaiting})
		if err != nil {
			s.end(err)
			return nil, err
		}
		redactor.AddSecrets(site.Credentials()...)
		watches = health.NewWatches(s.ctx, clients.Dynamic)
	}
	s.clients = clients
	s.helm = &helm.Client{Clients: clients, Watches: watches, Key: key, Redactor: redactor, Closed: s.closed, Rendered: &helm.Rendered{}}
	s.store = &clusterstate.Store{Key: key, Target: site.Target, Home: r.Home.internal(), Clients: clients, Helm: s.helm, Warn: s.warn}
	s.steps = &step.Env{
		Key: key, Home: r.Home.internal(), Cluster: site.Cluster, Clients: clients, Helm: s.helm, State: s.store, Redactor: redactor,
		AwaitLease: s.awaitLease, Notice: r.notice, Output: r.output, Warn: s.warn, Trace: site.tracer.trace,
		ShowLogs: !r.Actor.Daemon, // what a daemon says goes to a file
	}
	return s, nil
}

func (s *session) state() (*projector.Package, error) { return s.Home.Package(s.ctx, s.key) }

// closed reports whether an operation has ended. If the ledger cannot say, it
// ends the session, so that nothing is done on a guess.
func (s *session) closed(operation string) bool {
	closed, err := s.Home.internal().Closed(s.ctx, operation)
	if err != nil {
		s.end(err)
	}
	return closed
}

// awaitLease is the fence for all of a session's writes. It returns nil once the session may change something.
func (s *session) awaitLease(ctx context.Context) error {
	if s.turn == nil || s.lease == nil && !s.site.local() {
		return errNoLease
	}
	if s.lease != nil {
		if err := s.lease.Await(ctx); err != nil {
			return err
		}
	}
	if s.turn.Over() {
		s.end(errTurnOver)
		return errTurnOver
	}
	return nil
}

func (s *session) sayWaiting(what string) {
	s.notice(fmt.Sprintf("%s: waiting for %s", s.key.Package, s.steps.Redactor.Text(what)))
}

// HandleWarningHeader passes on the API server's warnings.
func (s *session) HandleWarningHeader(_ int, _, text string) { s.warn(text) }

// warn shows a warning once.
func (s *session) warn(text string) {
	if _, said := s.warned.LoadOrStore(text, true); !said {
		s.notice("warning: " + s.steps.Redactor.Message(text))
	}
}
