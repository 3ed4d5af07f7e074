package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// AsFound stands for generation 0: the releases as the package's first deploy found them.
const AsFound = reconcile.AsFound

// Rollback returns a package to a generation that ended Ready. For 0, that is the last one that was seen healthy and
// differs from what runs. It refuses if nothing would change, or if a revision or a pushed image that it needs is gone.
func (r *Runner) Rollback(ctx context.Context, req Request, generation int) (Result, error) {
	return r.RollbackComponents(ctx, req, generation, nil)
}

// RollbackComponents is [Runner.Rollback] for the components that some globs name, or for all if there are
// none. The others stay as they are, and play no part in the choice of the generation.
func (r *Runner) RollbackComponents(ctx context.Context, req Request, generation int, components []string) (Result, error) {
	req = req.withDefaults(nil)
	var result Result
	err := r.own(ctx, req.Site, req.Key, func(s *ownedSession) (err error) {
		result, err = s.rollback(req, reconcile.Goal{Generation: generation, Components: components})
		return err
	})
	return result, err
}

// PreviewRollback chooses and checks as [Runner.RollbackComponents] does, and says what
// that would change, with secrets masked. It writes nothing, to the cluster or to the ledger.
func (r *Runner) PreviewRollback(ctx context.Context, req Request, generation int, components []string) (diff.Package, error) {
	req = req.withDefaults(nil)
	s, err := r.newSession(ctx, req.Site, req.Key)
	if err != nil {
		return diff.Package{}, err
	}
	defer s.end(nil)
	p, err := s.store.Preview(s.ctx, s.actor())
	if err != nil {
		return diff.Package{}, err
	}
	good, err := s.store.PreviewGenerations(s.ctx, p)
	if err != nil {
		return diff.Package{}, err
	}
	planned, err := s.planRollback(req, p, good, reconcile.Goal{Generation: generation, Components: components})
	if err != nil {
		return diff.Package{}, err
	}
	return s.diffRollback(p, planned)
}

func (s *ownedSession) rollback(req Request, goal reconcile.Goal) (Result, error) {
	p, err := s.current()
	if err != nil {
		return Result{}, err
	}
	if err := s.refuseIfDeleted(p); err != nil {
		return Result{}, err
	}
	good, err := s.store.Generations(s.ctx, p.Good...)
	if err != nil {
		return Result{}, err
	}
	planned, err := s.planRollback(req, p, good, goal)
	if err != nil {
		return Result{}, err
	}
	if err := s.announceRollback(req, p, planned); err != nil {
		return Result{}, err
	}
	if err := req.confirm(planned.Plan); err != nil {
		return Result{}, err
	}
	planned.Start.Message = req.Message
	return s.run(planned.Plan, planned.heads)
}

// rollbackPlan is a rollback that has passed its checks.
type rollbackPlan struct {
	reconcile.Plan
	to    reconcile.Target
	heads map[events.Release]helm.Head
}

// planRollback chooses among a package's good generations, and refuses unless it can return there. It changes nothing.
func (s *session) planRollback(req Request, p *projector.Package, good []events.Generation, goal reconcile.Goal) (rollbackPlan, error) {
	f, heads, err := s.finalizing(req, p)
	if err != nil {
		return rollbackPlan{}, err
	}
	histories, err := s.histories(p)
	if err != nil {
		return rollbackPlan{}, err
	}
	to, err := reconcile.Choose(p, good, histories, goal)
	if err != nil {
		return rollbackPlan{}, Refuse(err)
	}
	if len(to.Unseen) > 0 {
		s.notice(fmt.Sprintf("%s: passing over the generations that nobody saw healthy: %s", s.key.Package, reconcile.JoinNumbers(to.Unseen)))
	}
	plan, err := reconcile.Rollback(p, to, f)
	if err != nil {
		return rollbackPlan{}, Refuse(err)
	}

	for _, planned := range plan.Start.Steps {
		if planned.Kind == events.StepRollback && planned.Expect != planned.To && to.Definition.Component(planned.Component).HasInjections() {
			return rollbackPlan{}, inputf("cannot return to generation %d: component %s has data injections, and its pods would wait for data that only its package holds; deploy that version again instead",
				to.Number, planned.Component)
		}
	}
	if err := s.checkRollback(step.Plan{Policy: req.Policy, Steps: plan.Start.Steps, Heads: heads}, to.Number); err != nil {
		return rollbackPlan{}, err
	}
	if err := s.planRestore(req, p, good, to.Generation, &plan); err != nil {
		return rollbackPlan{}, err
	}
	if err := s.readyActions(req, p, &plan); err != nil {
		return rollbackPlan{}, err
	}
	return rollbackPlan{plan, to, heads}, nil
}

func (s *session) histories(p *projector.Package) (map[events.Release]reconcile.History, error) {
	var mu sync.Mutex
	all := map[events.Release]reconcile.History{}
	err := forEachChart(p, func(_ int, chart events.Chart) error {
		history, err := s.helm.History(s.ctx, chart.Release)
		mu.Lock()
		defer mu.Unlock()
		all[chart.Release] = history
		return err
	})
	return all, err
}

// announceRollback tells the caller where a rollback leads and, if it will ask for consent, what it changes.
func (s *session) announceRollback(req Request, p *projector.Package, planned rollbackPlan) (err error) {
	if req.Returning == nil {
		return nil
	}
	changes := s.rollbackEnds(p, planned.to)
	if req.Confirm != nil {
		changes, err = s.diffRollback(p, planned)
	}
	if err == nil {
		req.Returning(changes)
	}
	return err
}

// rollbackEnds returns a diff that only names the generations.
func (s *session) rollbackEnds(p *projector.Package, to reconcile.Target) diff.Package {
	return diff.Package{
		Name: s.key.Package, Override: s.key.Override, Only: to.Only, Releases: []diff.Release{},
		From: &diff.Generation{Number: p.Generation, Version: p.Definition.Version, Phase: p.Phase, Time: p.Changed, Sensitive: p.Definition.HasSensitiveVariables()},
		To: &diff.Generation{
			Number: to.Number, Version: to.Definition.Version, Phase: events.PhaseReady, Time: to.Time, By: to.By, Sensitive: to.Definition.HasSensitiveVariables(),
		},
	}
}

// diffRollback says what a rollback removes, which commands it runs, and how the releases that stay change.
func (s *session) diffRollback(p *projector.Package, planned rollbackPlan) (diff.Package, error) {
	// Revisions are masked by what either generation calls sensitive, and one release may repeat another's secret.
	style := s.helm.Style
	defer func() { s.helm.Style = style }()
	s.helm.Style.Sensitive = style.Sensitive || planned.to.Definition.HasSensitiveVariables()
	s.steps.LearnState(s.ctx, p)
	for _, release := range p.Releases() {
		if err := s.helm.LearnSecrets(s.ctx, release); err != nil {
			return diff.Package{}, err
		}
	}

	all := deployDiff{Package: s.rollbackEnds(p, planned.to)}
	detail := &step.Detail{Masker: compare.Masker{Redactor: s.steps.Redactor}}
	if err := all.addSteps(s, step.Plan{Policy: planned.Start.Policy, Steps: planned.Start.Steps, Package: p, Detail: detail}); err != nil {
		return diff.Package{}, err
	}
	for i, release := range all.Releases {
		if release.Action == diff.Prune {
			all.Releases[i].Action = diff.Remove
		}
	}
	for _, name := range planned.Start.Removes {
		if len(p.Component(name).Charts) == 0 {
			all.Releases = append(all.Releases, diff.Release{Action: diff.Remove, Component: name})
		}
	}
	return all.Package, nil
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
