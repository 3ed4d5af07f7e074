package takeover

import (
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/removal"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// sequel plans what follows the settling of a package that has a handover. It returns nil if nothing does.
type sequel func(*session.Owned, *projector.Package) (*session.Work, error)

// isDue reports whether there is a handover for a caller to take up. A daemon does not repeat an undo that has failed.
func isDue(c session.Caller, h *events.Handover) bool {
	return h != nil && (h.Setback != events.UndoFailed || !c.Actor.Daemon)
}

// takeUp settles what was abandoned of a package, and runs the work that next plans for its handover.
func takeUp(s *session.Owned, next sequel) (session.Result, error) {
	p, err := s.Settle()
	if err != nil || p.Abandoned != "" || !isDue(s.Caller, p.Handover) {
		return session.Result{Package: p}, err
	}
	work, err := next(s, p)
	if err != nil || work == nil {
		return session.Result{Package: p}, err
	}
	return s.Run(*work)
}

// finish carries out the failure policy of a deploy, or goes on with a removal or a prune.
func finish(s *session.Owned, p *projector.Package) (*session.Work, error) {
	work, err := s.PlanFinish(p)
	if err == nil && work != nil && work.Plan.Start.Kind == events.Remove {
		err = removal.AnnounceDataLoss(s.Session, p, *work)
	}
	return work, err
}

// giveUp stops a removal or a prune for good. A failure policy holds after a cancel too, and is left to a later call.
func giveUp(s *session.Owned, p *projector.Package) (*session.Work, error) {
	if !p.Handover.Kind.Removes() {
		return nil, nil
	}
	return &session.Work{Plan: reconcile.CancelRemoval(p, s.Caller.Actor), Steps: s.RecordedSteps(p)}, nil
}
