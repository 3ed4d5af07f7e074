package takeover

import (
	"cmp"
	"context"
	"errors"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/daemon/internal/rebuild"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
)

// Reclaim settles and finishes the operation that another ledger has abandoned on a package,
// if there is one; without one, the result has no package. It returns
// [session.ErrOwned] if that operation's Lease does not run out.
func Reclaim(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (session.Result, error) {
	return reclaim(ctx, c, at, key, finish)
}

// CancelAbandoned is like [Reclaim], but undoes and deletes nothing, and keeps others from going on with a removal.
func CancelAbandoned(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (session.Result, error) {
	return reclaim(ctx, c, at, key, giveUp)
}

func reclaim(ctx context.Context, c session.Caller, at *site.Site, key events.Key, next sequel) (session.Result, error) {
	if abandoned, err := openElsewhere(ctx, c, at, key); err != nil || !abandoned {
		return session.Result{}, err
	}
	limited := c
	limited.LockTimeout = cmp.Or(c.LockTimeout, session.LeaseTimeout)
	result, err := settle(ctx, limited, at, key, session.Terms{}, next)
	if errors.Is(err, home.ErrLocked) && c.LockTimeout == 0 {
		return result, session.ErrOwned
	}
	return result, err
}

// SettleWhenGone is like [Reclaim], but waits for as long as the other ledger's owner
// lives, and does not compete for its Lease. If the operation ends, the result has no package.
func SettleWhenGone(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (session.Result, error) {
	clients, err := at.Connect(ctx, cluster.Options{})
	if err != nil {
		return session.Result{}, err
	}
	for {
		runOut, err := clients.AwaitLeaseEnd(ctx, key, func(cluster.LeaseState) bool { return true })
		if err != nil {
			return session.Result{}, inventory.ExplainForbidden(err, key.StateNamespace)
		}
		// An owner writes the operation's end to the secret before it gives up the Lease.
		if open, err := openElsewhere(ctx, c, at, key); err != nil || !open && !runOut.Held() {
			return session.Result{}, err
		}
		if result, err := settle(ctx, c, at, key, session.Terms{Passive: true, RunOut: &runOut}, finish); !errors.Is(err, session.ErrOwned) {
			return result, err
		}
	}
}

// openElsewhere reports whether another ledger has begun an operation on a package, and neither ended it nor had it finished.
func openElsewhere(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (bool, error) {
	found, err := rebuild.Check(ctx, c, at, key)
	if err != nil {
		return false, err
	} else if found.Stored != nil && found.Stored.Package.Ledger != "" {
		return found.Stored.Operation != "" || isDue(c, found.Stored.Package.Handover), nil
	}
	p, err := c.Home.Package(ctx, key)
	return err == nil && (p.Abandoned != "" || isDue(c, p.Handover)), err
}

// settle takes the Lease, settles what was abandoned, and runs the work that next plans for its handover.
func settle(ctx context.Context, c session.Caller, at *site.Site, key events.Key, terms session.Terms, next sequel) (session.Result, error) {
	return session.Write(ctx, c, at, key, terms, func(s *session.Owned) (session.Result, error) {
		if !s.Repairer.Writable && terms.Passive {
			return session.Result{}, nil
		}
		return takeUp(s, next)
	})
}
