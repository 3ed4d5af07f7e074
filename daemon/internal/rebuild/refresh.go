package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/drift"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// heldLeaseTimeout is how long a refresh waits for a Lease whose holder seems to be alive.
const heldLeaseTimeout = time.Second

// Refresh records what others did to a package and to its releases, and leaves the secret
// as it is. While another process seems to be at work on the package, it only reads.
func Refresh(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (clusterstate.Finding, error) {
	found, err := refreshRecord(ctx, c, at, key)
	if err == nil && found.State != clusterstate.Busy {
		err = session.Do(ctx, c, at, key, recordReleaseDrift)
	}
	return found, err
}

func refreshRecord(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (clusterstate.Finding, error) {
	found, err := Check(ctx, c, at, key)
	if err != nil || found.State != clusterstate.Foreign && found.State != clusterstate.Missing {
		return found, err
	}
	clients, err := at.Connect(ctx, cluster.Options{})
	if err != nil {
		return found, err
	}
	leaseTimeout := heldLeaseTimeout
	if clients.LooksExpired(ctx, key) {
		leaseTimeout = deadLeaseTimeout(c)
	}
	found, err = repairIfFree(ctx, c, at, key, clusterstate.ForQuery, leaseTimeout)
	if err != nil || found.State != clusterstate.Busy {
		return found, err
	}
	c.Notice(fmt.Sprintf("warning: another process has %s, so its state was read and not recorded; if that process has died, `decklog recover %s` takes over",
		key.Slug(), key.Package))
	found.Unrecorded, err = session.Read(ctx, c, at, key, (*session.Session).Glimpse)
	return found, err
}

// Maintain is like [Refresh], and also restores a secret that was
// clearly lost and keeps the Package resource up to date. It does not bring
// back a state namespace that somebody deleted.
func Maintain(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (clusterstate.Finding, error) {
	// Unfinished work is its owner's or recovery's, and ends with a projection.
	p, err := c.Home.Package(ctx, key)
	if err != nil || p.Unfinished() {
		return clusterstate.Finding{Key: key, State: clusterstate.InSync}, err
	}
	found, err := Check(ctx, c, at, key)
	if err != nil || found.State == clusterstate.Busy {
		return found, err
	}
	if found.State == clusterstate.InSync {
		err := session.Do(ctx, c, at, key, func(s *session.Session) error { return checkResource(s, p) })
		if !errors.Is(err, session.ErrNoLease) {
			return found, err
		}
	}
	// Nobody is waiting for the daemon, so it can wait until a dead holder's Lease has run out.
	return repairIfFree(ctx, c, at, key, clusterstate.ForDaemon, deadLeaseTimeout(c))
}

// deadLeaseTimeout is how long a repair waits for a holder that may be dead.
func deadLeaseTimeout(c session.Caller) time.Duration {
	return min(cmp.Or(c.LockTimeout, session.LeaseTimeout), session.LeaseTimeout)
}

// repairIfFree waits a moment for the package's lock, and a given time for its
// Lease. If either stays held, the finding is [clusterstate.Busy].
func repairIfFree(ctx context.Context, c session.Caller, at *site.Site, key events.Key, level clusterstate.RepairLevel, leaseTimeout time.Duration) (clusterstate.Finding, error) {
	found := clusterstate.Finding{Key: key, State: clusterstate.Busy, Detail: "another process is working on it"}
	lock, err := c.Home.LockSoon(ctx, key)
	if errors.Is(err, home.ErrLocked) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	defer lock.Release()
	if p, err := c.Home.Package(ctx, key); err != nil || p.Open() {
		return found, err
	}
	// The time counts once there is a holder, so that a slow server does not pass for one.
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	startTimer := sync.OnceFunc(func() { time.AfterFunc(leaseTimeout, func() { giveUp(home.ErrLocked) }) })
	err = session.Do(ctx, c, at, key, func(s *session.Session) error {
		return s.OwnLocked(waiting, session.Terms{Passive: true, OnWait: startTimer}, func(owned *session.Owned) (err error) {
			found, err = owned.Repairer.Repair(s.Ctx, level)
			return err
		})
	})
	if errors.Is(err, home.ErrLocked) {
		return found, nil
	}
	return found, err
}

// recordReleaseDrift records what other tools have done to a package's releases. It reads no object.
func recordReleaseDrift(s *session.Session) error {
	p, err := s.Recorded()
	if err != nil || !reconcile.Comparable(p) {
		return err
	}
	found, err := drift.OfReleases(s.Ctx, s.Helm, p)
	if apierrors.IsForbidden(err) {
		s.Warn(fmt.Sprintf("what Helm has done to the releases of %s is not known: %v", s.Key.Slug(), err))
		return nil
	} else if err != nil {
		return err
	}
	news := func(p *projector.Package) []events.Payload {
		return reconcile.DriftNews(p, found, events.Drift.OfRelease)
	}
	if len(news(p)) > 0 {
		_, err = s.Store.RecordDrift(s.Ctx, s.Caller.Writer(), p, news)
	}
	return err
}
