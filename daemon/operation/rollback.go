package operation

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// AsFound stands for generation 0: the releases as the package's first deploy found them.
const AsFound = reconcile.AsFound

// Rollback returns a package to a generation that ended Ready or, for 0, to
// the last such one before the present. It starts only if Helm still has every
// revision that this needs.
func (r *Runner) Rollback(ctx context.Context, req Request, generation int) (Result, error) {
	req = req.withDefaults(nil)
	var result Result
	err := r.own(ctx, req.Site, req.Key, func(s *ownedSession) (err error) {
		result, err = s.rollback(req, generation)
		return err
	})
	return result, err
}

func (s *ownedSession) rollback(req Request, generation int) (Result, error) {
	p, err := s.current()
	if err != nil {
		return Result{}, err
	}
	if err := s.refuseIfDeleted(p); err != nil {
		return Result{}, err
	}
	good, err := reconcile.Generation(p, generation)
	if err != nil {
		return Result{}, Refuse(err)
	}
	past, err := s.store.Generations(s.ctx, good)
	if err != nil {
		return Result{}, err
	}
	f, heads, err := s.finalizing(req, p)
	if err != nil {
		return Result{}, err
	}
	plan, err := reconcile.Rollback(p, past[0], f)
	if err != nil {
		return Result{}, Refuse(err)
	}

	for _, planned := range plan.Start.Steps {
		if planned.Kind == events.StepRollback && planned.Expect != planned.To && past[0].Definition.Component(planned.Component).HasInjections() {
			return Result{}, inputf("cannot return to generation %d: component %s has data injections, and its pods would wait for data that only its package holds; deploy that version again instead",
				good.Number, planned.Component)
		}
	}
	if err := s.checkRollback(step.Plan{Policy: req.Policy, Steps: plan.Start.Steps, Heads: heads}, good.Number); err != nil {
		return Result{}, err
	}
	if err := s.readyActions(req, p, &plan); err != nil {
		return Result{}, err
	}
	if err := s.announceRollback(req, p, past[0], plan.Start.Steps); err != nil {
		return Result{}, err
	}
	if err := req.confirm(plan); err != nil {
		return Result{}, err
	}
	plan.Start.Message = req.Message
	return s.run(plan, heads)
}

// announceRollback tells the caller where a rollback leads and, if it will ask for consent, what it changes.
func (s *session) announceRollback(req Request, p *projector.Package, to events.Generation, steps []events.Step) error {
	if req.Returning == nil {
		return nil
	}
	changes := diff.Package{
		Name: s.key.Package, Override: s.key.Override,
		From: &diff.Generation{Number: p.Generation, Version: p.Definition.Version, Phase: p.Phase, Time: p.Changed, Sensitive: p.Definition.HasSensitiveVariables()},
		To: &diff.Generation{
			Number: to.Number, Version: to.Definition.Version, Phase: events.PhaseReady, Time: to.Time, By: to.By, Sensitive: to.Definition.HasSensitiveVariables(),
		},
	}
	for _, planned := range steps {
		if planned.Kind == events.StepRollback && planned.Expect != planned.To && req.Confirm != nil {
			release := diff.Release{Action: diff.Upgrade, Component: planned.Component, Release: planned.Release}
			release.Before, release.After = &events.Content{Revision: planned.Expect}, &events.Content{Revision: planned.To}
			changes.Releases = append(changes.Releases, release)
		}
	}
	err := s.DiffRevisions(s.ctx, s.site, s.key, &changes)
	if err == nil {
		req.Returning(changes)
	}
	return err
}

// checkRollback checks the steps that return charts to a generation, and names all the revisions that are lost.
func (s *session) checkRollback(plan step.Plan, generation int) error {
	plan.Steps = slices.DeleteFunc(slices.Clone(plan.Steps), func(planned events.Step) bool { return planned.Kind != events.StepRollback })
	var lost []string
	for i, fault := range s.steps.Check(s.ctx, plan) {
		release := plan.Steps[i].Release
		if err := plan.Heads[release].Available(release); err != nil {
			return Refuse(err)
		}
		if errors.As(fault, new(step.LostRevisionError)) {
			lost = append(lost, fault.Error())
		} else if fault != nil {
			return fault
		}
	}
	if len(lost) > 0 {
		return inputf("cannot return to generation %d: Helm no longer has %s; deploy that version again instead", generation, strings.Join(lost, ", "))
	}
	return nil
}
