package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// backgroundLockTimeout is how long work that nobody asked for waits for a
// package's owner, who will write the secret again anyway.
const backgroundLockTimeout = time.Second

// Check compares a package's secret with the ledger, and changes nothing.
func (r *Runner) Check(ctx context.Context, site *Site, key events.Key) (Finding, error) {
	found, err := r.inspect(ctx, site, key)
	return newFinding(key, found), err
}

func (r *Runner) inspect(ctx context.Context, site *Site, key events.Key) (clusterstate.Finding, error) {
	s, err := r.newSession(ctx, site, key)
	if err != nil {
		return clusterstate.Finding{}, err
	}
	defer s.end(nil)
	p, err := s.state()
	if err != nil {
		return clusterstate.Finding{}, err
	}
	if p.Open() {
		return clusterstate.Finding{Standing: clusterstate.Busy, Detail: "operation " + p.Operation.ID + " is open"}, nil
	}
	return s.store.Inspect(s.ctx, p)
}

// Rebuild makes a package's secret and Package resource match the ledger,
// after it has recorded what others did to them.
func (r *Runner) Rebuild(ctx context.Context, site *Site, key events.Key) (Finding, error) {
	// Of many packages most need nothing, and their Leases would be most of the work.
	found, intact := r.intact(ctx, site, key)
	if intact {
		return newFinding(key, found), nil
	}
	err := r.own(ctx, site, key, func(s *ownedSession) (err error) {
		found, err = s.repairer.Repair(s.ctx, clusterstate.ForRebuild)
		return err
	})
	return newFinding(key, found), err
}

// intact reports whether it is certain, without the Lease, that a package needs no repair.
func (r *Runner) intact(ctx context.Context, site *Site, key events.Key) (clusterstate.Finding, bool) {
	ctx, stop := r.untilCancelled(ctx)
	defer stop()
	s, err := r.newSession(ctx, site, key)
	if err != nil {
		return clusterstate.Finding{}, false
	}
	defer s.end(nil)
	p, err := s.state()
	if err != nil || p.Unfinished() {
		return clusterstate.Finding{}, false
	}
	found, err := s.store.Inspect(s.ctx, p)
	return found, err == nil && found.Standing == clusterstate.InSync && s.checkResource(p) == nil
}

// checkResource returns [errNoLease] if the Package resource needs a write, which
// the clients of a session without the Lease refuse.
func (s *session) checkResource(p *projector.Package) error {
	if !s.store.HasCRD(s.ctx) {
		return nil
	}
	return s.store.SyncResource(s.ctx, p)
}

// Refresh records what others did to a package and to its releases. It leaves the
// secret as it is, and passes over a package whose owner seems to be alive.
func (r *Runner) Refresh(ctx context.Context, site *Site, key events.Key) (Finding, error) {
	found, err := r.refreshRecord(ctx, site, key)
	if err == nil && found.Standing != Busy {
		err = r.recordReleaseDrift(ctx, site, key)
	}
	return found, err
}

func (r *Runner) refreshRecord(ctx context.Context, site *Site, key events.Key) (Finding, error) {
	found, err := r.Check(ctx, site, key)
	if err != nil || found.Standing != Foreign && found.Standing != Missing {
		return found, err
	}
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return found, err
	}
	leaseTimeout := backgroundLockTimeout
	if clients.LooksExpired(ctx, key) {
		leaseTimeout = r.leaseTimeout()
	}
	found, err = r.repairIfFree(ctx, site, key, clusterstate.ForQuery, leaseTimeout)
	if err == nil && found.Standing == Busy {
		r.notice(fmt.Sprintf("warning: %s was not refreshed, as another process has it; if that has died, `decklog recover %s` takes over",
			key.Slug(), key.Package))
	}
	return found, err
}

// Maintain is like [Runner.Refresh], and also restores a secret that was
// clearly lost and keeps the Package resource up to date. It does not bring
// back a state namespace that somebody deleted.
func (r *Runner) Maintain(ctx context.Context, site *Site, key events.Key) (Finding, error) {
	// Unfinished work is its owner's or recovery's, and ends with a projection.
	p, err := r.Home.Package(ctx, key)
	if err != nil || p.Unfinished() {
		return Finding{Key: key, Standing: InSync}, err
	}
	found, err := r.Check(ctx, site, key)
	if err != nil || found.Standing == Busy {
		return found, err
	}
	if found.Standing == InSync {
		s, err := r.newSession(ctx, site, key)
		if err != nil {
			return found, err
		}
		defer s.end(nil)
		if err := s.checkResource(p); !errors.Is(err, errNoLease) {
			return found, err
		}
	}
	// Nobody is waiting for the daemon, so it can wait until a dead holder's Lease has run out.
	return r.repairIfFree(ctx, site, key, clusterstate.ForDaemon, r.leaseTimeout())
}

// leaseTimeout is how long a repair waits for a holder that may be dead.
func (r *Runner) leaseTimeout() time.Duration {
	return min(cmp.Or(r.LockTimeout, LeaseTimeout), LeaseTimeout)
}

// repairIfFree waits a moment for the package's lock, and a given time for its
// Lease. If either stays held, the finding is [Busy].
func (r *Runner) repairIfFree(ctx context.Context, site *Site, key events.Key, level clusterstate.RepairLevel, leaseTimeout time.Duration) (Finding, error) {
	found := Finding{Key: key, Standing: Busy, Detail: "another process is working on it"}
	waiting, cancel := context.WithTimeoutCause(ctx, backgroundLockTimeout, ErrLocked)
	defer cancel()
	lock, err := r.Home.internal().Lock(waiting, key)
	if errors.Is(err, ErrLocked) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	defer lock.Release()
	if p, err := r.Home.Package(ctx, key); err != nil || p.Open() {
		return found, err
	}
	// The time counts once there is a holder, so that a slow server does not pass for one.
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	startTimer := sync.OnceFunc(func() { time.AfterFunc(leaseTimeout, func() { giveUp(ErrLocked) }) })
	err = r.withLease(ctx, waiting, site, key, leaseTerms{passive: true, onWait: startTimer}, func(s *ownedSession) error {
		repaired, err := s.repairer.Repair(s.ctx, level)
		found = newFinding(key, repaired)
		return err
	})
	if errors.Is(err, ErrLocked) {
		return found, nil
	}
	return found, err
}
