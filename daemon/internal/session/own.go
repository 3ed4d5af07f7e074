package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// ErrOwned is returned for a package that a live process is working on.
var ErrOwned = errors.New("its owner is alive")

// LeaseTimeout is a lock timeout that outlasts the Lease of a dead owner on another machine.
var LeaseTimeout = timescale.Of(20 * time.Second)

// Owned is a session that holds the package's file lock and, where there can be one, its Lease.
type Owned struct {
	*Session
	Repairer clusterstate.Repairer
	// Recovered is the operation that the session found open and ended, if any.
	Recovered *projector.Operation

	owner *engine.Owner
	// nextID is the id of the next operation to start.
	nextID string
}

// Terms says how a session comes by the Lease.
type Terms struct {
	// Passive is set for a session that only repairs. It does not bring back a deleted state namespace.
	Passive bool
	// RunOut is as in [cluster.Claim].
	RunOut *cluster.LeaseState
	// OnWait, if set, is called when the session finds that it has to wait, before it says so.
	OnWait func()
}

func (t Terms) noteWait() {
	if t.OnWait != nil {
		t.OnWait()
	}
}

// Write calls work with a new session that owns its package.
func Write[T any](ctx context.Context, caller Caller, at *site.Site, key events.Key, terms Terms, work func(*Owned) (T, error)) (T, error) {
	return Read(ctx, caller, at, key, func(s *Session) (answer T, err error) {
		err = s.Own(terms, func(o *Owned) (err error) {
			answer, err = work(o)
			return err
		})
		return answer, err
	})
}

// Own calls work while it holds the package's file lock and its Lease, after it has ended the operation that
// an earlier owner may have left open. It ends the session before it lets go of the lock.
func (s *Session) Own(terms Terms, work func(*Owned) error) error {
	waiting, stop := s.Caller.LockContext(s.Ctx)
	defer stop()
	lock, err := s.Caller.Home.LockForOperation(waiting, s.Key, s.Caller.Notice, terms.noteWait)
	if err != nil {
		return err
	}
	defer lock.Release()
	return s.OwnLocked(waiting, terms, work)
}

// OwnLocked is [Session.Own] for a caller that holds the file lock. It waits for the Lease until waiting ends.
func (s *Session) OwnLocked(waiting context.Context, terms Terms, work func(*Owned) error) (err error) {
	defer s.end(nil)
	if s.turn, err = s.Caller.Home.TakeTurn(s.Key); err != nil {
		return err
	}
	defer s.turn.Close()
	writer := s.Caller.Writer()
	writer.Conceal = s.Redactor.Conceal // which knows the session's secrets
	owner, p, err := engine.Own(s.Ctx, s.end, engine.Config{
		Writer: writer, Key: s.Key, Cancel: s.Caller.Cancel, Redact: s.Redactor.Message, Notice: s.Caller.Notice, Waiting: s.Caller.Waiting,
	})
	if err != nil {
		return err
	}
	o := &Owned{Session: s, owner: owner, nextID: NewID()}
	operation := o.nextID
	if p.Open() {
		operation = p.Operation.ID
	}
	// Without its namespace there is no Lease to compete for, and nothing can be written.
	err = s.acquireLease(waiting, operation, terms)
	if err != nil && !errors.Is(err, cluster.ErrNoNamespace) {
		return err
	}
	defer s.lease.Leave() // even after a panic
	o.Repairer = clusterstate.Repairer{Tracker: s.Tracker, Owner: owner, Writable: err == nil}

	if err = o.resume(p); err == nil {
		err = work(o)
	}
	if errors.Is(err, engine.ErrLeftOpen) {
		return err
	}
	if err != nil {
		err = owner.Explain(err)
	}
	s.lease.Release(context.WithoutCancel(s.Ctx))
	return err
}

func (s *Session) acquireLease(waiting context.Context, operation string, terms Terms) error {
	var awaited string
	held, err := s.host.acquire(waiting, cluster.Claim{
		Key: s.Key, Home: s.turn.Place, Turn: s.turn.ID, EndedTurns: s.turn.Earlier, CreateNamespace: !terms.Passive, RunOut: terms.RunOut,
		Holder: fmt.Sprintf("%s (operation %s)", s.Caller.Actor, operation), Operation: operation,
		CancelRequested: s.recordCancel,
		Waiting: func(what string) {
			awaited = what
			terms.noteWait()
			s.sayWaiting(what)
		},
		Faltering: func(err error) {
			s.Caller.Notice(fmt.Sprintf("warning: cannot renew the Lease of %s (%s); if it runs out, changes wait, and the work stops after %s",
				s.Key.Package, s.Redactor.Message(err.Error()), cluster.RenewalLimit))
		},
		Renewed: func() { s.Caller.Notice(s.Key.Package + ": the Lease is renewed, and nobody took it meanwhile") },
	})
	switch {
	case errors.Is(err, cluster.ErrRenewed):
		return ErrOwned
	case err != nil && awaited != "":
		return fmt.Errorf("%s: %w, waiting for %s", s.Key.Package, err, awaited)
	case err != nil:
		return err
	}
	s.lease = held
	held.OnLoss(func(cause error) {
		// A takeover shows in the Lease a moment before it shows in the ledger.
		if errors.Is(cause, cluster.ErrTakenBySameHome) {
			cause = errTurnOver
		}
		s.end(cause)
	})
	return nil
}

// ViaCluster is the way of a request to cancel that came by the package's Lease.
const ViaCluster = "decklog cancel, through the cluster"

// recordCancel appends a request that came by the Lease, in its actor's name, if it is for the open operation.
func (s *Session) recordCancel(request cluster.CancelRequest) {
	if request.Operation == "" {
		return
	}
	writer := s.Caller.Writer()
	writer.Actor = request.Actor
	_, err := writer.Record(s.Ctx, s.Key, func(p *projector.Package) (string, []events.Payload) {
		if !p.Open() || p.Operation.ID != request.Operation || p.Operation.Cancelled {
			return "", nil
		}
		return request.Operation, []events.Payload{events.CancelRequested{Via: ViaCluster, Origin: request.Origin}}
	})
	if err != nil {
		s.Warn(fmt.Sprintf("%s asked to cancel, which cannot be recorded: %v", request.Actor, err))
	}
}
