// Package takeover ends work that another process began: it recovers or abandons the operation of a dead owner in
// this home, cancels or settles that of another machine, and rescues a release that another tool left unfinished.
package takeover

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// ErrTemporary is matched by the errors of [Recover] that waiting may cure.
var ErrTemporary = errors.New("the cause may pass")

// Recover finishes what a dead owner left of a package. It goes by the first
// way that leads to the package's cluster: access, if given, or else the
// one on record. If neither does, it records why and returns that as an error.
func Recover(ctx context.Context, c session.Caller, key events.Key, access *cluster.Access) (session.Result, error) {
	return recoverThen(ctx, c, key, access, nil)
}

// RecoverAndFinish is [Recover], followed by what [Reclaim] does if the operation turns out to have been handed over:
// because the ledger was restored, or because another home has settled the operation and could not finish it.
func RecoverAndFinish(ctx context.Context, c session.Caller, key events.Key, access *cluster.Access) (session.Result, error) {
	return recoverThen(ctx, c, key, access, finish)
}

// recoverThen takes a next that may be nil.
func recoverThen(ctx context.Context, c session.Caller, key events.Key, access *cluster.Access, next sequel) (session.Result, error) {
	var result session.Result
	err := withoutLiveOwner(ctx, c, key, func(p *projector.Package) error {
		result.Package = p
		if !p.Unfinished() {
			return nil
		}
		defer c.SignOrWarn(ctx)
		at, err := reachRecorded(ctx, c, p, access)
		if err == nil {
			// The time that a login took is not time spent waiting for another owner.
			waiting, stop := c.LockContext(ctx)
			defer stop()
			err = session.Do(ctx, c, at, key, func(s *session.Session) error {
				return s.OwnLocked(waiting, session.Terms{}, func(owned *session.Owned) error {
					result.Operation = owned.Recovered
					if _, err := owned.Repairer.CatchUp(s.Ctx, clusterstate.ForOperation); err != nil || next == nil {
						return err
					}
					p, err := s.Recorded()
					if err == nil && p.Handover != nil {
						_, err = takeUp(owned, next)
					}
					return err
				})
			})
		}
		if err != nil {
			return failRecovery(ctx, c, key, err)
		}
		result.Package, err = c.Home.Package(ctx, key)
		return errors.Join(err, c.Home.DeleteOperationFiles(key))
	})
	if ledger.IsDiskFull(err) {
		err = markTemporary(err)
	}
	return result, err
}

// failRecovery records why a recovery failed, if nobody has, and returns the error for its caller.
func failRecovery(ctx context.Context, c session.Caller, key events.Key, cause error) error {
	if ctx.Err() != nil || errors.Is(cause, engine.ErrTakenOver) {
		return cause
	}
	err := cause
	if !errors.Is(cause, engine.ErrLeftOpen) {
		message := new(redact.Redactor).Message(cause.Error())
		_, recordErr := c.Writer().Record(ctx, key, engine.Block(message))
		err = errors.Join(fmt.Errorf("%w: %s", engine.ErrLeftOpen, message), recordErr)
	}
	if temporary(cause) {
		return markTemporary(err)
	}
	return err
}

func markTemporary(err error) error {
	return engine.WithText(errors.Join(err, ErrTemporary), err.Error())
}

// temporary reports whether an error came of an outage, or of another machine's turn.
func temporary(err error) bool {
	// Without its namespace a session never has the Lease, however long it waits.
	lost := errors.Is(err, cluster.ErrLeaseLost) && !errors.Is(err, session.ErrNoLease)
	return lost || cluster.Transient(err) || errors.Is(err, engine.ErrOverdue) || errors.Is(err, home.ErrLocked)
}

// Abandon closes a dead owner's operation without touching the cluster.
func Abandon(ctx context.Context, c session.Caller, key events.Key) (session.Result, error) {
	var result session.Result
	err := withoutLiveOwner(ctx, c, key, func(before *projector.Package) (err error) {
		result.Package = before
		if !before.Unfinished() {
			return nil
		}
		// An owner that lives on, because its lock file was deleted, sees the newer turn before its next write.
		turn, err := c.Home.TakeTurn(key)
		if err != nil {
			return err
		}
		defer turn.Close()
		if _, err := c.Writer().Record(ctx, key, abandoning(c.Actor)); err != nil {
			return err
		}
		result.Package, err = c.Home.Package(ctx, key)
		if err == nil {
			result.Operation = result.Package.Operation
		}
		return errors.Join(err, c.Home.DeleteOperationFiles(key))
	})
	return result, err
}

// abandoning is the decision to give up whatever is unfinished.
func abandoning(actor events.Actor) home.Decision {
	return func(p *projector.Package) (string, []events.Payload) {
		if !p.Open() {
			return "", []events.Payload{events.ProjectionAbandoned{}}
		}
		return p.Operation.ID, []events.Payload{events.OperationFinished{
			Outcome: events.Failed, Reason: events.ReasonAbandoned,
			Message: fmt.Sprintf("%s gave up the %s without looking at the cluster", actor, p.Operation.Kind),
		}, events.ProjectionAbandoned{}}
	}
}

// withoutLiveOwner runs work under the package's file lock. It waits out another
// recovery or a check of the lock, but not an operation's live owner.
func withoutLiveOwner(ctx context.Context, c session.Caller, key events.Key, work func(*projector.Package) error) error {
	p, err := c.Home.Package(ctx, key)
	if err != nil {
		return err
	}
	waiting, stop := c.LockContext(ctx)
	defer stop()
	if p.Open() && !p.Operation.Resumed && p.Blocked == "" && !freeSoon(waiting, c.Home, key) {
		return session.ErrOwned
	}
	lock, err := c.Home.LockForOperation(waiting, key, c.Notice, func() {})
	if err != nil {
		return err
	}
	defer lock.Release()
	p, err = c.Home.Package(ctx, key)
	if err != nil {
		return err
	}
	return work(p)
}

// freeSoon reports whether a package's lock is free, or becomes so within a moment.
func freeSoon(ctx context.Context, h *home.Home, key events.Key) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return h.AwaitOwner(ctx, key) == nil
}

// reachRecorded returns the cluster that a package's last operation worked on.
func reachRecorded(ctx context.Context, c session.Caller, p *projector.Package, access *cluster.Access) (*site.Site, error) {
	if access != nil {
		if at, err := c.Revisit(ctx, p.Key.Cluster, p.Target, *access); err == nil {
			return at, nil
		}
	}
	recorded := site.LastAccess(p.Target)
	recorded.Env = step.LoadExecContext(c.Home, p.Key).Env
	at, err := c.Revisit(ctx, p.Key.Cluster, p.Target, recorded)
	if err != nil {
		return nil, fmt.Errorf("%w; run `decklog recover %s` with a kubeconfig that reaches it, or with --abandon if it is gone for good",
			err, p.Key.Package)
	}
	return at, nil
}
