package operation

import (
	"context"
	"errors"
	"fmt"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// ownedSession is a session that holds the package's file lock and, unless the
// state namespace is gone or the site is local, its Lease.
type ownedSession struct {
	*session
	owner    *engine.Owner
	repairer clusterstate.Repairer
	// nextID is the id of the next operation to start.
	nextID string
	// recovered is the operation that the session found open and ended, if any.
	recovered *projector.Operation
}

// leaseTerms says how a session comes by the Lease.
type leaseTerms struct {
	// passive is set for a session that only repairs. It does not bring back a deleted state namespace.
	passive bool
	// runOut is as in [cluster.Claim].
	runOut *cluster.LeaseState
	// onWait, if set, is called when the session finds that it has to wait.
	onWait func()
}

// own runs work while it holds the package's file lock and its Lease, after it
// has ended the operation that an earlier owner may have left open.
func (r *Runner) own(ctx context.Context, site *Site, key events.Key, work func(*ownedSession) error) error {
	return r.ownOn(ctx, site, key, leaseTerms{}, work)
}

func (r *Runner) ownOn(ctx context.Context, site *Site, key events.Key, terms leaseTerms, work func(*ownedSession) error) error {
	waiting, stop := r.lockContext(ctx)
	defer stop()
	lock, err := r.Home.internal().LockForOperation(waiting, key, r.notice)
	if err != nil {
		return err
	}
	defer lock.Release()
	return r.withLease(ctx, waiting, site, key, terms, work)
}

// withLease is the part of own that follows the file lock. It waits for the Lease until waiting ends.
func (r *Runner) withLease(ctx, waiting context.Context, site *Site, key events.Key, terms leaseTerms, work func(*ownedSession) error) error {
	base, err := r.newSession(ctx, site, key)
	if err != nil {
		return err
	}
	defer base.end(nil)
	if base.turn, err = r.Home.internal().TakeTurn(key); err != nil {
		return err
	}
	defer base.turn.Close()
	writer := r.writer()
	writer.Conceal = base.steps.Redactor.Conceal // which knows the session's secrets
	owner, p, err := engine.Own(base.ctx, base.end, engine.Config{
		Writer: writer, Key: key, Cancel: r.Cancel, Redact: base.steps.Redactor.Message, Notice: r.notice, Waiting: r.Waiting,
	})
	if err != nil {
		return err
	}
	s := &ownedSession{session: base, owner: owner, nextID: newID()}
	holder := s.nextID
	if p.Open() {
		holder = p.Operation.ID
	}
	// Without its namespace there is no Lease to compete for, and nothing can be written.
	if err := s.acquireLease(waiting, holder, terms); err != nil && !errors.Is(err, cluster.ErrNoNamespace) {
		return err
	}
	if s.lease != nil {
		defer s.lease.Leave() // even after a panic
	}
	s.repairer = clusterstate.Repairer{Store: s.store, Owner: owner, HasLease: s.lease != nil}

	if p.Open() {
		var result Result
		result, err = s.resume(p)
		s.recovered = result.Operation
	}
	if err == nil {
		err = work(s)
	}
	if errors.Is(err, ErrLeftOpen) {
		return err
	}
	if err != nil {
		err = owner.Explain(err)
	}
	if s.lease != nil {
		s.lease.Release(context.WithoutCancel(ctx))
	}
	return err
}

func (s *ownedSession) acquireLease(waiting context.Context, operation string, terms leaseTerms) error {
	if s.site.local() {
		return nil // no other home knows the package, so its file lock is enough
	}
	// The Lease needs clients that are not fenced by it, do not queue behind the
	// session's requests, and do not end with the session.
	clients, err := s.site.Connect(context.WithoutCancel(s.ctx), cluster.Options{Waiting: s.sayWaiting})
	if err != nil {
		return err
	}
	actor, awaited := s.actor(), ""
	s.lease, err = clients.Acquire(waiting, cluster.Claim{
		Key: s.key, Home: s.turn.Place, Turn: s.turn.ID, EndedTurns: s.turn.Earlier, CreateNamespace: !terms.passive, RunOut: terms.runOut,
		Holder: fmt.Sprintf("%s (operation %s)", actor, operation), Operation: operation,
		CancelRequested: s.recordCancel,
		Waiting: func(what string) {
			awaited = what
			s.sayWaiting(what)
			if terms.onWait != nil {
				terms.onWait()
			}
		},
		Faltering: func(err error) {
			s.notice(fmt.Sprintf("warning: cannot renew the Lease of %s (%s); if it runs out, changes wait, and the work stops after %s",
				s.key.Package, s.steps.Redactor.Message(err.Error()), cluster.RenewalLimit))
		},
		Renewed: func() { s.notice(s.key.Package + ": the Lease is renewed, and nobody took it meanwhile") },
		Unblock: func() { _ = clusterstate.RemoveFinalizers(waiting, clients, s.key.StateNamespace) },
	})
	err = clusterstate.ExplainForbidden(err, s.key.StateNamespace)
	switch {
	case errors.Is(err, cluster.ErrRenewed):
		return ErrOwned
	case err != nil && awaited != "":
		return fmt.Errorf("%s: %w, waiting for %s", s.key.Package, err, awaited)
	case err != nil:
		return err
	}
	s.lease.OnLoss(func(cause error) {
		// A takeover shows in the Lease a moment before it shows in the ledger.
		if errors.Is(cause, cluster.ErrTakenBySameHome) {
			cause = errTurnOver
		}
		s.end(cause)
	})
	return nil
}

// current returns the package's unsealed state once it has caught up with the cluster,
// and has settled what another ledger may have abandoned there.
func (s *ownedSession) current() (*projector.Package, error) {
	if _, err := s.repairer.CatchUp(s.ctx, clusterstate.ForOperation); errors.Is(err, clusterstate.ErrDiverged) {
		return nil, Refuse(err)
	} else if err != nil {
		return nil, err
	}
	p, err := s.state()
	if err == nil && p.Abandoned != "" {
		p, err = s.settle(p)
	}
	if err != nil {
		return p, err
	}
	return s.Home.internal().Unsealed(p), nil
}
