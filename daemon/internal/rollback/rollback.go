// Package rollback returns a package to an earlier generation. It checks that all which that generation needs
// is still there, and says what would change. Package reconcile chooses the generation and the steps.
package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/airgap"
	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/drift"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/removal"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Options are what a user asks of a rollback.
type Options struct {
	session.Options
	Goal reconcile.Goal
	// Push says how the registry and the git server of an air-gapped cluster are reached.
	Push spec.PushOptions
	// Returning, if set, is told where the rollback leads and, if there is a Confirm, what it changes.
	Returning func(diff.Package)
}

// Run waits for its turn, and rolls a package back.
func Run(s *session.Session, opts Options) (result session.Result, err error) {
	var awaited *projector.Package
	var unread error
	look := sync.OnceFunc(func() { awaited, unread = s.Glimpse() })
	err = s.Own(session.Terms{OnWait: look}, func(owned *session.Owned) (err error) {
		if unread != nil {
			return unread
		}
		result, err = run(owned, opts, awaited)
		return err
	})
	return result, err
}

// run takes the package as it was when the rollback began to wait for it, or nil if there was no wait.
func run(s *session.Owned, opts Options, awaited *projector.Package) (session.Result, error) {
	p, err := s.CatchUp()
	if err == nil {
		err = s.RefuseIfDeleted(p)
	}
	if err != nil {
		return session.Result{}, err
	}
	if opts.Goal.IfFailed {
		if failed, err := hasFailed(s.Session, p); err != nil {
			return session.Result{}, err
		} else if !failed {
			s.Caller.Notice(s.Key.Package + ": not rolled back, as its phase is " + string(p.Phase))
			return session.Result{Package: p}, nil
		}
	} else if opts.Goal.Overtaken(awaited, p) {
		return session.Result{}, badinput.Errorf("%s became Ready at generation %d while this rollback waited; to undo that generation, run the rollback again",
			s.Key.Package, p.Generation)
	}
	good, err := s.Tracker.Generations(s.Ctx, p.Good...)
	if err != nil {
		return session.Result{}, err
	}
	r, err := prepare(s.Session, opts, p, good)
	if err == nil {
		err = announce(s.Session, opts, r)
	}
	if err != nil {
		return session.Result{}, err
	}
	return s.Run(r.work)
}

// hasFailed reports whether a query would call a package Failed: by its record, or because another tool has broken a release.
func hasFailed(s *session.Session, p *projector.Package) (bool, error) {
	if p.Phase != events.PhaseReady {
		return p.Phase == events.PhaseFailed, nil
	}
	failures, err := drift.ReleaseFailures(s.Ctx, s.Helm, p)
	return len(failures) > 0, err
}

// Preview chooses and checks as [Run] does, and says what that would change.
func Preview(s *session.Session, opts Options) (diff.Package, error) {
	p, err := s.Preview()
	if err != nil {
		return diff.Package{}, err
	}
	good, err := s.Tracker.PreviewGenerations(s.Ctx, p)
	if err != nil {
		return diff.Package{}, err
	}
	r, err := prepare(s, opts, p, good)
	if err != nil {
		return diff.Package{}, err
	}
	return r.diff(s)
}

// checkTimeout bounds the look at a rollback's objects before it starts.
const checkTimeout = 15 * time.Second

// prepared is a rollback that has passed its checks.
type prepared struct {
	from *projector.Package
	to   reconcile.Target
	work session.Work
}

// prepare chooses among a package's good generations, and refuses unless it can return there. It changes nothing.
func prepare(s *session.Session, opts Options, p *projector.Package, good []events.Generation) (*prepared, error) {
	heads, err := s.Helm.Survey(s.Ctx, p.Releases())
	if err != nil {
		return nil, err
	}
	histories, err := helm.ReadEach(p.Releases(), func(release events.Release) (reconcile.History, error) {
		return s.Helm.History(s.Ctx, release)
	})
	if err != nil {
		return nil, err
	}
	to, err := reconcile.Choose(p, good, histories, opts.Goal)
	if err != nil {
		return nil, badinput.Mark(err)
	}
	if len(to.Unseen) > 0 {
		s.Caller.Notice(fmt.Sprintf("%s: passing over the generations that nobody saw healthy: %s", s.Key.Package, reconcile.JoinNumbers(to.Unseen)))
	}
	plan, err := reconcile.Rollback(p, to, removal.Finalizing(opts.Policy, heads))
	if err != nil {
		return nil, badinput.Mark(err)
	}
	plan.Start.Message = opts.Message

	steps := s.NewSteps(step.Deploy{}, p.Definition, to.Definition)
	if err := checkCharts(s.Ctx, steps, step.Plan{Policy: opts.Policy, Steps: plan.Start.Steps}, heads, to); err != nil {
		return nil, err
	}
	if err := checkObjects(s.Ctx, steps, step.Plan{Kind: events.Rollback, Policy: opts.Policy, Steps: plan.Start.Steps, Package: p}, to); err != nil {
		return nil, err
	}
	servers := airgap.Servers{Steps: steps, Push: opts.Push, Retry: push.RetryUnder(opts.Policy, s.Warn)}
	if err := servers.PlanRestore(s.Ctx, p, good, to.Generation, &plan); err != nil {
		return nil, err
	}
	r := &prepared{from: p, to: to, work: session.Work{Plan: plan, Steps: steps, Heads: heads, Push: opts.Push}}
	return r, removal.ReadyActions(s, opts.Given, p, &r.work)
}

// checkCharts checks the steps that return charts to a generation, and names all the revisions that are lost.
func checkCharts(ctx context.Context, steps *step.Env, plan step.Plan, heads map[events.Release]history.Head, to reconcile.Target) error {
	plan.Steps = slices.DeleteFunc(slices.Clone(plan.Steps), func(planned events.Step) bool { return planned.Kind != events.StepRollback })
	for _, planned := range plan.Steps {
		if planned.Expect != planned.To && to.Definition.Component(planned.Component).HasInjections() {
			return badinput.Errorf("cannot return to generation %d: component %s has data injections, and its pods would wait for data that only its package holds; deploy that version again instead",
				to.Number, planned.Component)
		}
	}
	var lost []string
	for i, fault := range steps.Check(ctx, plan) {
		release := plan.Steps[i].Release
		if err := heads[release].Available(release); err != nil {
			return badinput.Mark(err)
		}
		if errors.As(fault, new(step.LostRevisionError)) {
			lost = append(lost, fault.Error())
		} else if fault != nil {
			return fault
		}
	}
	if len(lost) > 0 {
		return badinput.Errorf("cannot return to generation %d: Helm no longer has %s; deploy that version again instead", to.Number, strings.Join(lost, ", "))
	}
	return nil
}

// checkObjects refuses a rollback of which a chart is certain to be refused at its turn, so that none is half done.
// What cannot be looked at now is left to the step, since a rollback may be the cure for that.
func checkObjects(ctx context.Context, steps *step.Env, plan step.Plan, to reconcile.Target) error {
	plan.Steps = slices.DeleteFunc(slices.Clone(plan.Steps), func(planned events.Step) bool { return planned.Kind != events.StepRollback })
	plan.Options.RefusalOnly = true
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	previews, _ := steps.Preview(ctx, plan)
	for _, preview := range previews {
		if release := preview.Release; release != nil && release.Failure != nil {
			return badinput.Errorf("cannot return to generation %d: release %s: %w", to.Number, preview.Step.Release, release.Failure)
		}
	}
	return nil
}
