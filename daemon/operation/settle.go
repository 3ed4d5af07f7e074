package operation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// LeaseTimeout is a lock timeout that outlasts the Lease of a dead owner on another machine.
var LeaseTimeout = timescale.Of(20 * time.Second)

// Reclaim settles the operation that another ledger has abandoned on a package,
// if there is one; without one, the result has no package. It returns
// [ErrOwned] if that operation's Lease does not run out.
func (r *Runner) Reclaim(ctx context.Context, site *Site, key events.Key) (Result, error) {
	if abandoned, err := r.openElsewhere(ctx, site, key); err != nil || !abandoned {
		return Result{}, err
	}
	limited := *r
	limited.LockTimeout = cmp.Or(r.LockTimeout, LeaseTimeout)
	result, err := limited.settleOn(ctx, site, key, leaseTerms{})
	if errors.Is(err, ErrLocked) && r.LockTimeout == 0 {
		return result, ErrOwned
	}
	return result, err
}

// SettleWhenGone is like [Runner.Reclaim], but waits for as long as the other ledger's owner
// lives, and does not compete for its Lease. If the operation ends, the result has no package.
func (r *Runner) SettleWhenGone(ctx context.Context, site *Site, key events.Key) (Result, error) {
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return Result{}, err
	}
	for {
		runOut, err := clients.AwaitLeaseEnd(ctx, key, func(cluster.LeaseState) bool { return true })
		if err != nil {
			return Result{}, clusterstate.ExplainForbidden(err, key.StateNamespace)
		}
		// An owner writes the operation's end to the secret before it gives up the Lease.
		if open, err := r.openElsewhere(ctx, site, key); err != nil || !open && !runOut.Held() {
			return Result{}, err
		}
		if result, err := r.settleOn(ctx, site, key, leaseTerms{passive: true, runOut: &runOut}); !errors.Is(err, ErrOwned) {
			return result, err
		}
	}
}

// openElsewhere reports whether another ledger has begun an operation on a package, and neither ended nor had it settled.
func (r *Runner) openElsewhere(ctx context.Context, site *Site, key events.Key) (bool, error) {
	found, err := r.inspect(ctx, site, key)
	if err != nil {
		return false, err
	} else if found.Stored != nil && found.Stored.Package.Ledger != "" {
		return found.Stored.Operation != "", nil
	}
	p, err := r.Home.Package(ctx, key)
	return err == nil && p.Abandoned != "", err
}

// settleOn takes the Lease, and settles what was abandoned.
func (r *Runner) settleOn(ctx context.Context, site *Site, key events.Key, terms leaseTerms) (result Result, err error) {
	err = r.ownOn(ctx, site, key, terms, func(s *ownedSession) (err error) {
		if s.lease != nil || !terms.passive {
			result.Package, err = s.current()
		}
		return err
	})
	return result, err
}

// settle ends an abandoned operation's revisions, by their labels, in an
// operation of its own.
func (s *ownedSession) settle(p *projector.Package) (*projector.Package, error) {
	heads, err := s.helm.Survey(s.ctx, p.Releases())
	if err != nil {
		return nil, err
	}
	var releases []events.Release
	for _, chart := range p.Charts() {
		head := heads[chart.Release]
		mayHaveSucceeded := head.Author == p.Abandoned && projector.Cut(chart)
		// The write that marks it uninstalling may still be on its way.
		removalInterrupted := chart.Failure != nil && chart.Failure.Removal && chart.Failure.Reason == events.ReasonInterrupted
		if head.Stuck || mayHaveSucceeded || removalInterrupted {
			releases = append(releases, chart.Release)
		}
	}
	// The Lease names the operation that the session is for, which keeps its id.
	intended := s.nextID
	s.nextID = newID()
	result, err := s.run(reconcile.Settle(p, releases), nil)
	s.nextID = intended
	return result.Package, err
}
