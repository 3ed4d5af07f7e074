package operation

import (
	"context"
	"slices"

	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Remove runs the finalizer steps of the components that the globs name, or of
// all, less those that an earlier removal finished and those in skip. For a
// package that is already removed, the result has no operation.
func (r *Runner) Remove(ctx context.Context, req Request, components, skip []string) (Result, error) {
	req = req.withDefaults(nil)
	var result Result
	err := r.own(ctx, req.Site, req.Key, func(s *ownedSession) error {
		p, err := s.current()
		result.Package = p
		if err != nil {
			return err
		} else if !p.Live() {
			return s.store.SyncResource(s.ctx, p)
		}
		plan, heads, err := s.planRemoval(req, p, components, skip)
		if err == nil {
			err = s.readyActions(req, p, &plan)
		}
		if err == nil {
			err = req.confirm(plan)
		}
		if err == nil {
			result, err = s.run(plan, heads)
		}
		return err
	})
	return result, err
}

func (s *session) planRemoval(req Request, p *projector.Package, components, skip []string) (reconcile.Plan, map[events.Release]helm.Head, error) {
	f, heads, err := s.finalizing(req, p)
	if err != nil {
		return reconcile.Plan{}, nil, err
	}
	plan, err := reconcile.Remove(p, f, components, skip)
	if err != nil {
		return plan, nil, Refuse(err)
	}
	s.announceDataLoss(p, plan)
	plan.Start.Message, plan.Start.Bundle = req.Message, p.Definition.Bundle()
	if len(plan.Start.Removes) == len(p.Components) {
		plan.Start.Deletion, err = s.store.Deletion(s.ctx)
	}
	return plan, heads, err
}

func (s *session) finalizing(req Request, p *projector.Package) (reconcile.Finalizing, map[events.Release]helm.Head, error) {
	s.helm.Style = recordedStyle(p)
	f := reconcile.Finalizing{Policy: req.Policy, Latest: map[events.Release]events.Revision{}}
	heads, err := s.helm.Survey(s.ctx, p.Releases())
	for release, head := range heads {
		f.Latest[release] = head.Revision
	}
	return f, heads, err
}

// unconfirmed lists the components whose planned actions were read from the
// cluster, not deployed by this ledger's user.
func unconfirmed(p *projector.Package, plan reconcile.Plan) []string {
	var components []string
	for _, step := range plan.Start.Steps {
		if step.Kind == events.StepAction && p.Definition.Component(step.Component).Foreign {
			components = append(components, step.Component)
		}
	}
	return slices.Compact(components)
}
