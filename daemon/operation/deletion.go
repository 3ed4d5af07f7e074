package operation

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
)

// ServeDeletion answers the deletion of a Package resource, if there is one,
// with a removal. It does so once: after a failure, the next move is a person's.
func (r *Runner) ServeDeletion(ctx context.Context, req Request) error {
	req = req.withDefaults(nil)
	s, err := r.newSession(ctx, req.Site, req.Key)
	if err != nil {
		return err
	}
	defer s.end(nil)
	deletion, err := s.store.Deletion(s.ctx)
	if err != nil || deletion == "" {
		return err
	}
	// The session's own clients would refuse the write, as it has no Lease.
	clients, err := req.Site.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	teardown, err := clusterstate.YieldToTeardown(ctx, clients, req.Key)
	if teardown {
		r.notice(req.Key.Package + ": its Package is going with the namespace or the CRD, so nothing is uninstalled")
	}
	if teardown || err != nil {
		return err
	}
	if p, err := s.state(); err != nil || p.Deletion == deletion {
		return err
	}
	return r.own(ctx, req.Site, req.Key, func(s *ownedSession) error { return s.serveDeletion(req) })
}

func (s *ownedSession) serveDeletion(req Request) error {
	p, err := s.current()
	if err != nil {
		return err
	} else if !p.Live() {
		return s.store.SyncResource(s.ctx, p)
	}
	plan, heads, err := s.planRemoval(req, p, nil, nil)
	if err != nil || plan.Start.Deletion == "" || plan.Start.Deletion == p.Deletion {
		return err
	}
	var refusal []events.Payload
	if components := unconfirmed(p, plan); len(components) > 0 {
		refusal = append(refusal, events.OperationFinished{
			Outcome: events.Failed, Reason: events.ReasonUnconfirmed,
			Message: fmt.Sprintf("the onRemove actions of %s come from the cluster, and the daemon runs none that its user has not deployed",
				strings.Join(components, ", ")),
			Manual: []string{"review and confirm them: " + reconcile.RemoveCommand(p.Key)},
		})
	} else if err := s.readyActions(req, p, &plan); errors.Is(err, ErrInput) {
		refusal = append(refusal, events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonUnconfirmed, Message: s.steps.Redactor.Message(err.Error())})
	} else if err != nil {
		return err
	}
	_, err = s.run(plan, heads, refusal...)
	return err
}

// YieldToCRDDeletion removes the finalizer of every Package in every namespace if
// the CRD is being deleted. Any one of them would hold that up.
func (s *Site) YieldToCRDDeletion(ctx context.Context) error {
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	return clusterstate.YieldToCRDDeletion(ctx, clients)
}
