package session

import (
	"fmt"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/removal/onremove"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// resume takes over the open operation of an owner who is gone, if there is one, and brings it to its end.
func (o *Owned) resume(p *projector.Package) error {
	if !p.Open() {
		return nil
	}
	exec := step.LoadExecContext(o.Caller.Home, o.Key)
	steps := o.RecordedSteps(p)
	steps.LearnScope(exec.Scope)
	o.Redactor.AddDefinition(o.Caller.Home.Unseal(p.Definition))
	o.supplyActions(p, exec)
	if exec.TempDir != "" {
		defer tempdir.Sweep(exec.TempDir) // not before its onFailure actions have run
	}
	payloads := []events.Payload{events.OperationResumed{Origin: o.origin()}}
	superseded, err := o.supersededBy(p)
	if err != nil {
		return o.owner.LeaveOpen(err)
	}
	if superseded != "" && p.Operation.Superseded == "" {
		payloads = append(payloads, events.OperationSuperseded{Message: superseded})
	}
	appended, err := o.owner.Record(home.Always(p.Operation.ID, payloads...))
	if err != nil {
		return err
	}
	result, err := o.complete(steps, exec, appended)
	o.Recovered = result.Operation
	return err
}

// supplyActions readies the actions of a removal that an earlier decklog began, which saved none.
func (o *Owned) supplyActions(p *projector.Package, exec *step.ExecContext) {
	if p.Operation.Kind == events.Deploy || exec.Actions != nil {
		return
	}
	var left []events.Step
	for _, planned := range p.Operation.Steps {
		if !planned.Done() {
			left = append(left, planned.Step)
		}
	}
	ready, err := onremove.Prepare(o.Caller.Home.Unsealed(p), left, onremove.Given{Env: exec.Env, Dir: exec.Dir, State: o.ZarfState})
	if err != nil {
		err = fmt.Errorf("it was not run: %w", err)
	}
	exec.Supply(ready, err)
}

// supersededBy says who else has changed the package while its operation lay
// unfinished, or "" if nobody has. Zarf and Helm take no Lease.
func (o *Owned) supersededBy(p *projector.Package) (string, error) {
	found, err := o.Tracker.Inspect(o.Ctx, p)
	switch {
	case err != nil:
		return "", err
	case found.Stored != nil:
		return found.Stored.Writer() + " has written the package secret since", nil
	case found.Removed():
		return "another tool has removed the package since", nil
	}

	op := p.Operation
	heads, err := o.Helm.Survey(o.Ctx, p.Releases())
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
