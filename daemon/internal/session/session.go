// Package session connects one call to one package. A [Session] builds the clients once, and can only read.
// [Session.Own] adds the package's file lock and its Lease, and ends what an earlier owner left open.
// The result, an [Owned], hands planned operations to the engine.
package session

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfcluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

var (
	// ErrNoLease refuses a write by a session that does not own its package.
	ErrNoLease = fmt.Errorf("%w: it was never taken", cluster.ErrLeaseLost)
	// errTurnOver ends a session when another process of its home has become the package's owner.
	errTurnOver = engine.TakenOver("it has the Lease")
)

// Session is one call's connection to one package.
type Session struct {
	Caller Caller
	Site   *site.Site
	Key    events.Key
	// Ctx ends when the session does, the process must let go, or the Lease is lost.
	Ctx context.Context
	// Redactor masks all that the session shows or records.
	Redactor *redact.Redactor
	// Tracker reads the package from the ledger and the cluster.
	Tracker clusterstate.Tracker
	// Clients, Store and Helm are of use only at a site that is a cluster.
	Clients *cluster.Clients
	Store   *clusterstate.Store
	Helm    *helm.Client

	end     context.CancelCauseFunc
	host    host
	watches *health.Watches
	trace   func(line string)
	warned  sync.Map
	lease   lease
	// turn is set before any lease is taken.
	turn *home.Turn
}

// Do calls work with a new session, which ends when work returns. It makes no request of its own.
func Do(ctx context.Context, caller Caller, at *site.Site, key events.Key, work func(*Session) error) error {
	s := &Session{Caller: caller, Site: at, Key: key, Redactor: &redact.Redactor{}, lease: noLease{refusal: ErrNoLease}}
	s.Ctx, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	s.trace = site.MaskTrace(s.Ctx, at, s.Redactor)
	s.Tracker = clusterstate.Tracker{Key: key, Target: at.Target, Home: caller.Home}
	if at.IsLocal() {
		s.useLocalHost()
	} else if err := s.useCluster(); err != nil {
		return err
	}
	return work(s)
}

// Read is [Do] for work that has an answer.
func Read[T any](ctx context.Context, caller Caller, at *site.Site, key events.Key, work func(*Session) (T, error)) (answer T, err error) {
	err = Do(ctx, caller, at, key, func(s *Session) (err error) {
		answer, err = work(s)
		return err
	})
	return answer, err
}

// Recorded returns the package as the ledger has it.
func (s *Session) Recorded() (*projector.Package, error) { return s.Caller.Home.Package(s.Ctx, s.Key) }

// Preview returns the package as [Owned.CatchUp] would leave it, and records nothing.
func (s *Session) Preview() (*projector.Package, error) {
	return s.Tracker.Preview(s.Ctx, s.Caller.Actor, clusterstate.ForQuery)
}

// Glimpse is [Session.Preview] for while another process has the package: its operation stays under way.
func (s *Session) Glimpse() (*projector.Package, error) {
	return s.Tracker.Preview(s.Ctx, s.Caller.Actor, clusterstate.ForDisplay)
}

// Zarf returns what `zarf init` has set up, or nil, and tells the redactor its secrets.
func (s *Session) Zarf() (*zarfcluster.Cluster, error) { return s.host.zarf(s.Ctx) }

// SharedSecret returns a text that all who can read the cluster know, and nobody else. It is empty if there is none.
func (s *Session) SharedSecret() (string, error) { return s.host.sharedSecret(s.Ctx) }

// AccountSecret returns a text that all who use the caller's ServiceAccount know. It is empty for any other user.
func (s *Session) AccountSecret() (string, error) { return s.host.accountSecret(s.Ctx) }

// Interruptibly calls work that comes before any operation. A cancel meanwhile ends the session, and is the error.
func (s *Session) Interruptibly(work func() error) error {
	waiting, stop := s.Caller.UntilCancelled(s.Ctx)
	defer stop()
	defer context.AfterFunc(waiting, func() { s.end(context.Cause(waiting)) })()
	err := work()
	return cmp.Or(context.Cause(waiting), err)
}

// awaitLease is the fence for all of a session's writes. It returns nil once the session may change something.
func (s *Session) awaitLease(ctx context.Context) error {
	if err := s.lease.Await(ctx); err != nil {
		return err
	}
	if s.turn.Over() {
		s.end(errTurnOver)
		return errTurnOver
	}
	return nil
}

func (s *Session) sayWaiting(what string) {
	s.Caller.Notice(fmt.Sprintf("%s: waiting for %s", s.Key.Package, s.Redactor.Text(what)))
}

// HandleWarningHeader passes on the API server's warnings.
func (s *Session) HandleWarningHeader(_ int, _, text string) {
	if _, said := s.warned.LoadOrStore(text, true); !said {
		s.Caller.Notice("warning: " + s.Redactor.Message(s.Helm.Quote(s.Ctx, text))) // an admission policy may quote the live object
	}
}

// Warn masks a warning, and shows it once.
func (s *Session) Warn(text string) {
	if _, said := s.warned.LoadOrStore(text, true); !said {
		s.Caller.Notice("warning: " + s.Redactor.Message(text))
	}
}
