package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func success(op *projector.Operation) *events.OperationFinished {
	if op.Finishes != nil && op.Finishes.Obstacle != "" {
		end := obstructedEnd(op.Finishes)
		end.Reason = events.ReasonInterrupted // which the package stays
		return end
	}
	end := &events.OperationFinished{Outcome: events.Succeeded, Reason: events.ReasonDeployed}
	switch {
	case op.Kind.Removes():
		end.Reason = events.ReasonRemoved
	case op.Kind == events.Settle:
		end.Reason = events.ReasonSettled
	case op.Kind == events.Repair:
		end.Reason = events.ReasonRepaired
	case op.Kind == events.Rollback:
		end.Reason, end.Message = events.ReasonRolledBack, fmt.Sprintf("returned to generation %d", op.Restores)
		if len(op.Only) > 0 {
			end.Message = fmt.Sprintf("returned %s to generation %d", strings.Join(firstFew(op.Only), ", "), op.Restores)
		}
	}
	return end
}

func failure(op *projector.Operation) *events.OperationFinished {
	end := &events.OperationFinished{Outcome: events.Failed}
	if op.Superseded != "" || op.Halt == nil {
		end.Reason = events.ReasonSuperseded
		end.Message = cmp.Or(op.Superseded, "no step of the plan can start")
		return end
	}

	end.Reason = op.Halt.Reason
	switch step := op.Step(op.Halt.Step); {
	case step != nil:
		end.Message, end.Manual = step.ID+": "+step.Last.Message, step.Last.Manual
	case op.Halt.Reason == events.ReasonCancelled:
		end.Message = "cancelled by " + op.Halt.By
		if cut := first(op.Steps, hasManualSteps); cut != nil {
			end.Message, end.Manual = end.Message+"; "+cut.ID+": "+cut.Last.Message, cut.Last.Manual
		}
	default:
		end.Message = stoppedWithoutEnding(op.Kind, op.Actor)
	}

	if op.Inherited {
		end.HandsOver = true // it is finished as any other machine's would be
		return end
	}
	if op.Kind == events.Deploy && beganDeletingData(op) {
		end.Message += "; the deploy stands, as it had begun to delete stored data"
		return end
	}
	notes, undone := reportUndo(op)
	end.Message, end.Undone = strings.Join(slices.Insert(notes, 0, end.Message), "; "), undone
	return end
}

func stoppedWithoutEnding(kind events.OperationKind, owner events.Actor) string {
	return fmt.Sprintf("the %s by %s stopped without ending", kind, owner)
}

// reportUndo says what a failure policy has done, and whether that has rolled the deploy back in full.
func reportUndo(op *projector.Operation) (notes []string, inFull bool) {
	var undone, kept, left []string
	inFull = op.Policy.OnFailure == events.RollBack
	for _, step := range undo(op) {
		inFull = inFull && step.Done()
		if step.Kind == events.StepRestore {
			kept = step.Last.Kept
		}
		switch {
		case step.Exhausted():
			left = append(left, step.ID+" failed too: "+step.Last.Message)
		case step.Last.Outcome == events.Succeeded && step.Kind == events.StepRestore:
			undone = append(undone, step.Last.Message)
		case step.Done() && step.Kind == events.StepRollback:
			undone = append(undone, backAt(op, step))
		}
	}
	if inFull {
		undone = irreversible(op)
		if len(undo(op)) > 0 || len(undone) == 0 {
			undone = slices.Insert(undone, 0, "the deploy was rolled back")
		}
	}
	return slices.Concat(firstFew(undone), firstFew(kept), firstFew(left)), inFull
}

// backAt says where a failure policy has taken a release, and does not let that pass for a healthy state if nobody saw it so.
func backAt(op *projector.Operation, back *projector.StepState) string {
	text := fmt.Sprintf("%s is back at revision %d", back.Release, back.To.Number)
	foundHealthy := func(s *projector.StepState) bool {
		return s.Kind == events.StepApply && s.Release == back.Release && s.Found.Healthy
	}
	if back.NoWait && !slices.ContainsFunc(op.Steps, foundHealthy) {
		text += ", which nobody has seen healthy"
	}
	return text
}

func hasManualSteps(step *projector.StepState) bool { return !step.Done() && len(step.Last.Manual) > 0 }

// firstFew keeps a message from growing with the package. The steps' own events have the rest.
func firstFew(notes []string) []string {
	const most = 5
	if len(notes) <= most {
		return notes
	}
	return append(notes[:most:most], fmt.Sprintf("and %d more", len(notes)-most))
}

// irreversible names the releases that a deploy changed and no policy can take back.
func irreversible(op *projector.Operation) []string {
	var notes []string
	for _, step := range op.Steps {
		if step.Kind == events.StepApply && step.Last.Revision.Exists() && undoSteps(op.Policy, step) == nil {
			notes = append(notes, fmt.Sprintf("%s stays, as it had no deployed revision to return to", step.Release))
		}
	}
	return notes
}
