package operation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
	"github.com/decklog/decklog/projector"
)

// ErrOwned is returned by [Runner.Recover] and [Runner.Abandon] for a package
// that a live process is working on.
var ErrOwned = errors.New("its owner is alive")

// AwaitOwner returns once no process is working on a package. The kernel ends
// the wait, so a death is noticed at once.
func (h *Home) AwaitOwner(ctx context.Context, key events.Key) error {
	lock, err := filelock.Acquire(ctx, h.runFile(key, "lock"), filelock.Exclusive)
	if err == nil {
		lock.Release()
	}
	return err
}

// Recover finishes what a dead owner left of a package. It goes by the first
// way that leads to the package's cluster: the caller's, if given, or else the
// one on record. If neither does, it records why and returns that as an error.
func (r *Runner) Recover(ctx context.Context, key events.Key, caller *cluster.Access) (Result, error) {
	var result Result
	err := r.unowned(ctx, key, func(waiting context.Context, p *projector.Package) error {
		if result.Package = p; !p.Unfinished() {
			return nil
		}
		site, err := r.reachAgain(ctx, p, caller)
		if err == nil {
			err = r.leased(ctx, waiting, site, key, true, func(s *session) error {
				result.Operation = s.recovered
				_, err := s.catchUp(forOperation)
				return err
			})
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, ErrLeftOpen) {
			message := new(redact.Redactor).Message(err.Error())
			return errors.Join(fmt.Errorf("%w: %w", ErrLeftOpen, hidden{message, nil}), r.block(ctx, key, message))
		} else if err != nil {
			return err
		}
		result.Package, err = r.Home.Package(ctx, key)
		return errors.Join(err, r.Home.dropSurroundings(key))
	})
	return result, err
}

// Abandon closes a dead owner's operation without touching the cluster.
func (r *Runner) Abandon(ctx context.Context, key events.Key) (Result, error) {
	var result Result
	err := r.unowned(ctx, key, func(_ context.Context, before *projector.Package) (err error) {
		if result.Package = before; !before.Unfinished() {
			return nil
		}
		decide := always("", events.ProjectionAbandoned{})
		if before.Open() {
			decide = always(before.Operation.ID, events.OperationFinished{
				Outcome: events.Failed, Reason: events.ReasonAbandoned,
				Message: fmt.Sprintf("%s gave up the %s without looking at the cluster", r.Actor, before.Operation.Kind),
			}, events.ProjectionAbandoned{})
		}
		if _, err := r.record(ctx, key, decide); err != nil {
			return err
		}
		if result.Package, err = r.Home.Package(ctx, key); err == nil {
			result.Operation = result.Package.Operation
		}
		return errors.Join(err, r.Home.dropSurroundings(key))
	})
	return result, err
}

// unowned runs work under the package's file lock. It waits out another
// recovery or a passing look at the lock, but not an operation's live owner.
func (r *Runner) unowned(ctx context.Context, key events.Key, work func(context.Context, *projector.Package) error) error {
	p, err := r.Home.Package(ctx, key)
	if err != nil {
		return err
	}
	waiting, stop := r.patience(ctx)
	defer stop()
	if p.Open() && !p.Operation.Resumed && p.Blocked == "" && !r.Home.freed(waiting, key) {
		return ErrOwned
	}
	lock, err := r.lock(waiting, key)
	if err != nil {
		return err
	}
	defer lock.Release()
	if p, err = r.Home.Package(ctx, key); err != nil {
		return err
	}
	return work(waiting, p)
}

// freed reports whether a package's lock is free, or becomes so within a moment.
func (h *Home) freed(ctx context.Context, key events.Key) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return h.AwaitOwner(ctx, key) == nil
}

// reachAgain returns the cluster that a package's last operation worked on.
func (r *Runner) reachAgain(ctx context.Context, p *projector.Package, caller *cluster.Access) (*Site, error) {
	if caller != nil {
		if site, err := r.revisit(ctx, p.Key.Cluster, p.Target, *caller); err == nil {
			return site, nil
		}
	}
	site, err := r.revisit(ctx, p.Key.Cluster, p.Target, cluster.Access{
		Kubeconfig: p.Target.Kubeconfig, Context: p.Target.Context, Env: r.Home.surroundings(p.Key).Env,
	})
	if err != nil {
		return nil, fmt.Errorf("%w; run `decklog recover %s` with a kubeconfig that reaches it, or with --abandon if it is gone for good",
			err, p.Key.Package)
	}
	return site, nil
}

// block records why a package's unfinished work cannot go on, unless that is on record already.
func (r *Runner) block(ctx context.Context, key events.Key, message string) error {
	_, err := r.record(ctx, key, func(p *projector.Package) (string, []events.Payload) {
		switch {
		case !p.Unfinished() || p.Blocked == message:
			return "", nil
		case p.Open():
			return p.Operation.ID, []events.Payload{events.RecoveryBlocked{Message: message}}
		}
		return "", []events.Payload{events.RecoveryBlocked{Message: message}}
	})
	return err
}
