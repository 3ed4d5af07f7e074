package reconcile

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// cleanup lists, in order, the steps that a halted operation owes: what its
// policy undoes, then the onFailure actions of the component that it was in.
func cleanup(op *projector.Operation) []*projector.StepState {
	if op.Kind != events.Deploy && op.Cancelled {
		return nil // a cancelled removal starts nothing at all
	}
	steps := undo(op)
	for _, step := range op.Steps {
		if step.Cleanup && step.Kind == events.StepAction && unfinished(op, step.Component) {
			steps = append(steps, step)
		}
	}
	return steps
}

// unfinished reports whether work on a component began and did not end.
func unfinished(op *projector.Operation, component string) bool {
	begun, ended := false, true
	for _, step := range op.Steps {
		if step.Component == component && !step.Cleanup {
			begun, ended = begun || step.Tries > 0, ended && step.Done()
		}
	}
	return begun && !ended
}

// undo derives the steps that take back a deploy: its pushes, so that new pods find the earlier images, and then its charts, newest first.
func undo(op *projector.Operation) []*projector.StepState {
	if beganDeletingData(op) {
		return nil
	}
	var charts []events.Step
	for _, applied := range slices.Backward(op.Steps) {
		if applied.Kind == events.StepApply && applied.Last.Revision.Exists() {
			charts = append(charts, undoSteps(op.Policy, applied)...)
		}
	}
	var steps []*projector.StepState
	for _, step := range slices.Concat(undoPushes(op), charts) {
		if begun := op.Step(step.ID); begun != nil {
			steps = append(steps, begun)
		} else {
			steps = append(steps, &projector.StepState{Step: step})
		}
	}
	return steps
}

func undoSteps(policy events.Policy, applied *projector.StepState) []events.Step {
	// A rollback takes back the whole package, whatever a chart says.
	if policy.OnFailure != events.RollBack {
		policy = policy.For(applied.Step)
	}
	failedByItself := applied.Last.Outcome == events.Failed &&
		applied.Last.Reason != events.ReasonCancelled && applied.Last.Reason != events.ReasonInterrupted
	step := func(kind events.StepKind) events.Step {
		s := releaseStep(kind, applied.Component, applied.Chart, applied.Release)
		s.Cleanup, s.Expect, s.Overrides = true, applied.Last.Revision, applied.Overrides
		if kind != events.StepRollback {
			s.Retries = policy.Retries
		}
		return s
	}
	switch {
	case policy.OnFailure != events.RollBack && (policy.OnFailure != events.Revert || !failedByItself):
		return nil
	case applied.Found.Deployed.Exists():
		back := step(events.StepRollback)
		back.To, back.Version, back.NoWait = applied.Found.Deployed, applied.Replaces, applied.NoWait
		return []events.Step{back}
	case policy.OnFailure == events.RollBack && !applied.Found.Latest.Exists():
		return chain(step(events.StepUninstall), step(events.StepPurge))
	}
	return nil // it existed before, but never worked: there is nothing to return to
}
