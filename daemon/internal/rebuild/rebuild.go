// Package rebuild brings a ledger and a cluster back in line outside any operation. It compares them without the
// Lease first, and takes that only if there is something to record or to write.
package rebuild

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Check compares a package's secret with the ledger, and changes nothing.
func Check(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (clusterstate.Finding, error) {
	found, err := session.Read(ctx, c, at, key, check)
	found.Key = key
	return found, err
}

func check(s *session.Session) (clusterstate.Finding, error) {
	p, err := s.Recorded()
	if err != nil {
		return clusterstate.Finding{}, err
	}
	if p.Open() {
		return clusterstate.Finding{State: clusterstate.Busy, Detail: "operation " + p.Operation.ID + " is open"}, nil
	}
	return s.Tracker.Inspect(s.Ctx, p)
}

// Run makes a package's secret and Package resource match the ledger, after it has recorded what others did to them.
func Run(s *session.Session) (clusterstate.Finding, error) {
	// Of many packages most need nothing, and their Leases would be most of the work.
	found := clusterstate.Finding{Key: s.Key}
	var intact bool
	err := s.Interruptibly(func() error {
		if p, err := s.Recorded(); err == nil && !p.Unfinished() {
			found, err = s.Tracker.Inspect(s.Ctx, p)
			intact = err == nil && found.State == clusterstate.InSync && checkResource(s, p) == nil
		}
		return nil // an error that lasts will show again under the Lease
	})
	if err != nil || intact {
		return found, err
	}
	err = s.Own(session.Terms{}, func(owned *session.Owned) (err error) {
		found, err = owned.Repairer.Repair(s.Ctx, clusterstate.ForRebuild)
		return err
	})
	return found, err
}

// checkResource returns [session.ErrNoLease] if the Package resource needs a write, which
// the clients of a session without the Lease refuse.
func checkResource(s *session.Session, p *projector.Package) error {
	if !s.Tracker.HasCRD(s.Ctx) {
		return nil
	}
	return s.Tracker.SyncResource(s.Ctx, p)
}
