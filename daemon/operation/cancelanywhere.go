package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/takeover"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// Locator reaches a cluster, and returns the package that a call is about. With an
// error, the site is nil unless the cluster was reached.
type Locator func(context.Context) (*Site, events.Key, error)

// CancelTarget says which package [Runner.CancelAnywhere] is for.
type CancelTarget struct {
	// Known is the package as this home has it on record, and nil if the home has no record of it.
	Known *events.Key
	// Access is tried first if the operation's owner is gone, and the call recovers the operation itself.
	Access *cluster.Access
	// Locate is called only if the cluster has to be asked.
	Locate Locator
}

// CancelAnywhere stops the operation under way on a package, whichever home or machine runs it, and
// waits for its end, for at most LockTimeout. If its owner is gone, the call ends the operation itself.
// It returns the package's key and the operation's id, which is "" if none was under way.
func (r *Runner) CancelAnywhere(ctx context.Context, target CancelTarget) (key events.Key, operation string, err error) {
	if target.Known != nil {
		key = *target.Known
		if operation, err = r.cancelHere(ctx, key, target.Access); err != nil {
			return key, operation, err
		}
	}
	if !asksCluster(target.Known, operation) {
		return key, operation, nil
	}
	return r.cancelThroughCluster(ctx, target)
}

// asksCluster reports whether another machine may be working on a package, given the operation that this home had open.
func asksCluster(known *events.Key, cancelledHere string) bool {
	return known == nil || cancelledHere == "" && !known.Local()
}

// cancelHere cancels the operation that is open in this home, if there is one, and waits for its end.
func (r *Runner) cancelHere(ctx context.Context, key events.Key, access *cluster.Access) (string, error) {
	ctx, stop := r.Interruptible(ctx)
	defer stop()
	operation, err := r.CancelOperation(ctx, key)
	if err != nil || operation == "" {
		return operation, err
	}
	return operation, r.awaitEnd(ctx, key, operation, access)
}

func (r *Runner) cancelThroughCluster(ctx context.Context, target CancelTarget) (events.Key, string, error) {
	site, key, err := target.Locate(ctx)
	if err != nil {
		interrupted := r.Cancel != nil && r.Cancel.Err() != nil
		if site != nil || target.Known == nil || interrupted {
			return key, "", err
		}
		r.notice("warning: other machines were not asked: " + err.Error())
		return *target.Known, "", nil
	}
	operation, err := r.CancelElsewhere(ctx, site, key)
	if err != nil || operation != "" {
		return key, operation, err
	}
	// Another home may have found the owner gone, and freed the Lease without settling.
	if _, err := takeover.CancelAbandoned(ctx, r.caller(), site, key); err != nil && !errors.Is(err, ErrOwned) {
		return key, "", err
	}
	_, err = r.Refresh(ctx, site, key)
	return key, "", err
}

// awaitEnd returns once an operation has ended. If its owner is gone, it recovers the operation.
func (r *Runner) awaitEnd(ctx context.Context, key events.Key, operation string, access *cluster.Access) error {
	waiting := ctx
	if r.LockTimeout > 0 {
		timedOut := fmt.Errorf("%s: %w after %s, waiting for operation %s to end; the cancel stands", typedName(key), ErrLocked, r.LockTimeout, operation)
		var stop context.CancelFunc
		waiting, stop = context.WithTimeoutCause(ctx, r.LockTimeout, timedOut)
		defer stop()
	}
	slow := time.AfterFunc(time.Second, func() { r.notice(fmt.Sprintf("%s: waiting for operation %s to end", typedName(key), operation)) })
	defer slow.Stop()
	for {
		if err := r.awaitOwnerOrEnd(waiting, key, operation); errors.Is(err, errEnded) {
			return nil
		} else if err != nil {
			return err
		}
		// ErrOwned means that another process took the lock first, so there is a new owner to wait for.
		if _, err := r.Recover(ctx, key, access); !errors.Is(err, ErrOwned) {
			return err
		}
	}
}

var errEnded = errors.New("the operation has ended")

// awaitOwnerOrEnd returns nil once the package's lock is free, or errEnded if the operation ends
// first. It watches for both, as a waiting process may take the lock at once.
func (r *Runner) awaitOwnerOrEnd(ctx context.Context, key events.Key, operation string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		stop(parallel.Safely(func() error {
			for _, err := range r.Home.Ledger.Follow(ctx, ledger.Query{Operation: operation, Type: events.TypeOperationFinished}) {
				return cmp.Or(err, errEnded)
			}
			return context.Cause(ctx)
		}))
	}()
	return r.Home.AwaitOwner(ctx, key)
}

// Interruptible returns a context that also ends when Cancel does, and with the same cause.
// It suits work outside any operation, such as loading or comparing, which a cancel simply stops.
func (r *Runner) Interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.Cancel == nil {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	interrupt := func() { cancel(context.Cause(r.Cancel)) }
	if r.Cancel.Err() != nil {
		interrupt()
	}
	unhook := context.AfterFunc(r.Cancel, interrupt)
	return ctx, func() {
		unhook()
		cancel(nil)
	}
}

// typedName names a package as it is typed on a command line.
func typedName(key events.Key) string {
	if key.Override == "" {
		return key.Package
	}
	return key.Package + " -n " + key.Override
}
