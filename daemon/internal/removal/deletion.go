package removal

import (
	"errors"
	"fmt"
	"strings"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/finalizer"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/events"
)

// ServeDeletion answers the deletion of a Package resource with a removal, unless one has answered it already.
func ServeDeletion(s *session.Session, opts session.Options) error {
	deletion, err := s.Tracker.Deletion(s.Ctx)
	if err != nil || deletion == "" {
		return err
	}
	// The session's own clients would refuse the write, as it has no Lease.
	clients, err := s.Site.Connect(s.Ctx, cluster.Options{})
	if err != nil {
		return err
	}
	teardown, err := finalizer.YieldToTeardown(s.Ctx, clients, s.Key)
	if teardown {
		s.Caller.Notice(s.Key.Package + ": its Package is going with the namespace or the CRD, so nothing is uninstalled")
	}
	if teardown || err != nil {
		return err
	}
	if p, err := s.Recorded(); err != nil || p.Deletion == deletion {
		return err
	}
	return s.Own(session.Terms{}, func(owned *session.Owned) error { return removeDeleted(owned, opts) })
}

func removeDeleted(s *session.Owned, opts session.Options) error {
	p, err := s.Settle()
	if err != nil {
		return err
	} else if !p.Live() {
		return s.Tracker.SyncResource(s.Ctx, p)
	}
	work, err := prepare(s.Session, opts, p, nil, nil)
	if deletion := work.Plan.Start.Deletion; err != nil || deletion == "" || deletion == p.Deletion {
		return err
	}
	// A removal that may not run is opened and failed in one commit, so that the refusal is on record.
	if components := unconfirmed(p, work.Plan); len(components) > 0 {
		work.Extra = append(work.Extra, events.OperationFinished{
			Outcome: events.Failed, Reason: events.ReasonUnconfirmed,
			Message: fmt.Sprintf("the onRemove actions of %s come from the cluster, and the daemon runs none that its user has not deployed",
				strings.Join(components, ", ")),
			Manual: []string{"review and confirm them: " + reconcile.RemoveCommand(p.Key)},
		})
	} else if err := ReadyActions(s.Session, opts.Given, p, &work); errors.Is(err, badinput.Err) {
		work.Extra = append(work.Extra, events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonUnconfirmed, Message: s.Redactor.Message(err.Error())})
	} else if err != nil {
		return err
	}
	_, err = s.Run(work)
	return err
}
