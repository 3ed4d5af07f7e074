package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// run opens the planned operation and brings it to its end. The extra events
// go into the same commit as the opening ones.
func (s *ownedSession) run(plan reconcile.Plan, heads map[events.Release]helm.Head, extra ...events.Payload) (Result, error) {
	var stuck []events.Release
	for _, release := range slices.SortedFunc(maps.Keys(heads), events.Release.Compare) {
		if heads[release].Stuck {
			stuck = append(stuck, release)
		}
	}
	plan.SettleFirst(stuck)
	plan.Start.Target, plan.Start.Origin = s.site.Target, s.origin()

	opening := []events.Payload{plan.Start}
	if plan.Definition != nil {
		plan.Start.Source = cmp.Or(plan.Start.Source, plan.Definition.Definition.Digest)
		opening = []events.Payload{plan.Start, *plan.Definition}
	}
	for _, waived := range plan.Waived {
		waiver := events.StepFinished{StepRef: waived, Outcome: events.Skipped, Message: "waived by " + s.actor().String()}
		if waived.Kind == events.StepUninstall {
			waiver.Kept = []string{fmt.Sprintf("release %s and what is left of its objects (waived)", waived.Release)}
		}
		opening = append(opening, waiver)
	}

	waiting, stop := s.untilCancelled(s.ctx)
	defer stop()
	if waiting.Err() != nil {
		return Result{}, context.Cause(waiting)
	}
	var source *spec.Package
	if plan.Start.Kind == events.Deploy {
		source = s.steps.Source
	}
	exec, err := step.SaveExecContext(s.Home.internal(), s.key, source, plan.Actions, s.push)
	if err != nil {
		return Result{}, err
	}
	id := s.nextID
	s.nextID = newID()
	appended, err := s.owner.Record(home.Always(id, append(opening, extra...)...))
	if errors.Is(err, events.ErrTooLarge) {
		err = inputf("%s is too large to record (%w); split the package", s.key.Package, err)
	}
	if err != nil {
		return Result{}, errors.Join(err, s.Home.internal().DeleteOperationFiles(s.key))
	}
	// While it settles, the Lease goes on naming the operation that the session is for.
	if s.lease != nil && plan.Start.Kind != events.Settle {
		s.lease.SetOperation(id)
	}
	return s.complete(exec, appended)
}

// resume takes over an operation whose owner is gone, and brings it to its end.
func (s *ownedSession) resume(p *projector.Package) (Result, error) {
	exec := step.LoadExecContext(s.Home.internal(), s.key)
	s.helm.Style = recordedStyle(p)
	s.steps.LearnScope(exec.Scope)
	s.steps.Redactor.AddDefinition(s.Home.Unseal(p.Definition))
	s.supplyActions(p, exec)
	if exec.TempDir != "" {
		defer tempdir.Sweep(exec.TempDir) // not before its onFailure actions have run
	}
	payloads := []events.Payload{events.OperationResumed{Origin: s.origin()}}
	superseded, err := s.supersededBy(p)
	if err != nil {
		return Result{}, s.owner.LeaveOpen(err)
	}
	if superseded != "" && p.Operation.Superseded == "" {
		payloads = append(payloads, events.OperationSuperseded{Message: superseded})
	}
	appended, err := s.owner.Record(home.Always(p.Operation.ID, payloads...))
	if err != nil {
		return Result{}, err
	}
	return s.complete(exec, appended)
}

// complete hands an operation that has just started or resumed to the engine, and projects its end.
func (s *ownedSession) complete(exec *step.ExecContext, opening []events.Event) (Result, error) {
	if s.Opened != nil {
		s.Opened()
	}
	s.steps.Exec = exec
	if s.lease != nil {
		s.recordCancel(s.lease.CancelRequest()) // it may have come before the operation's start
	}
	recorder := s.store.NewEventRecorder(s.ctx)
	p, err := s.owner.Run(opening, engine.Effects{
		Step:    func(planned events.Step) engine.Step { return s.steps.New(planned) },
		Project: func() (events.Head, error) { return s.store.Project(s.ctx) },
		Notify:  recorder.Record,
	})
	recorder.Close()
	if err != nil {
		return Result{}, s.owner.LeaveOpen(err)
	}
	defer s.signOrWarn(s.ctx)
	result := Result{Package: p, Operation: p.Operation}
	if err := s.repairer.Conclude(s.ctx, p); err != nil {
		return result, s.owner.LeaveOpen(err)
	}
	result.Package, err = s.state()
	return result, err
}

// recordedStyle is how an operation without a source treats a package's releases.
func recordedStyle(p *projector.Package) helm.Style {
	if p.Definition.MadeByInstall() {
		return helm.Style{Plain: &spec.ChartOptions{}}
	}
	return helm.Style{Sensitive: p.Definition.HasSensitiveVariables()}
}

func (s *session) origin() events.Origin {
	if s.site.local() {
		return events.Origin{CIRun: s.CIRun}
	}
	return events.Origin{KubernetesUser: s.clients.WhoAmI(s.ctx), CIRun: s.CIRun}
}

// supersededBy says who else has changed the package while its operation lay
// unfinished, or "" if nobody has. Zarf and Helm take no Lease.
func (s *session) supersededBy(p *projector.Package) (string, error) {
	found, err := s.store.Inspect(s.ctx, p)
	switch {
	case err != nil:
		return "", err
	case found.Stored != nil:
		return found.Stored.Writer() + " has written the package secret since", nil
	case found.Removed():
		return "another tool has removed the package since", nil
	}

	op := p.Operation
	heads, err := s.helm.Survey(s.ctx, p.Releases())
	for _, step := range op.Steps {
		expected, relevant := step.Expect, !step.Done() && step.Kind != events.StepSettle
		if step.Kind == events.StepApply {
			expected, relevant = step.Found.Latest, step.Tries > 0
		}
		if head := heads[step.Release]; relevant {
			if message := reconcile.ForeignRevision(op, step.Release, expected, head.Revision, head.Author); message != "" {
				return message, err
			}
		}
	}
	return "", err
}
