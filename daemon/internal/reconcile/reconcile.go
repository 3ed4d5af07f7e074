// Package reconcile decides, and does nothing: which steps an operation has,
// and, given how far they have come, what happens next. A first run and a
// recovery get their answers from the same function.
package reconcile

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Decision is what to do now. At most one field is set; none means to wait for
// the steps that are running.
type Decision struct {
	// Resolve is a try whose owner died. Find out how it went.
	Resolve *projector.Step
	// Start is the step to try next.
	Start *projector.Step
	// Finish ends the operation.
	Finish *events.OperationFinished
}

// Next decides for an open operation.
func Next(op *projector.Operation) Decision {
	if orphan := first(op.Steps, func(s *projector.Step) bool { return s.Orphaned }); orphan != nil {
		return Decision{Resolve: orphan}
	}
	if first(op.Steps, func(s *projector.Step) bool { return s.Running }) != nil {
		return Decision{}
	}
	if first(op.Steps, func(s *projector.Step) bool { return !s.Cleanup && !s.Done() }) == nil && op.Superseded == "" {
		return Decision{Finish: success(op)}
	}
	if next := nextStep(op); next != nil {
		return Decision{Start: next}
	}
	return Decision{Finish: failure(op)}
}

// Stops reports whether a running step should be cut short. A cancel stops a
// deploy's work, while a removal or a rollback finishes the step in flight.
func Stops(op *projector.Operation, step events.Step) bool {
	return op.Superseded != "" || op.Cancelled && op.Kind == events.Deploy && !step.Cleanup
}

func nextStep(op *projector.Operation) *projector.Step {
	switch {
	case op.Superseded != "", op.Inherited:
		return nil
	case op.Halt == nil:
		return first(op.Steps, func(s *projector.Step) bool { return !s.Cleanup && ready(op, s) })
	}
	// A release that the owner's death left half changed was in flight, so it
	// is finished even under a cancel.
	if cut := first(op.Steps, func(s *projector.Step) bool {
		return op.Kind != events.Deploy && !s.Cleanup && s.Kind != events.StepAction && s.Last.Outcome == events.Undetermined
	}); cut != nil {
		return cut
	}
	return first(cleanup(op), func(s *projector.Step) bool { return ready(op, s) })
}

// ready reports whether a step has a try left and all that it needs.
func ready(op *projector.Operation, step *projector.Step) bool {
	return !step.Done() && !step.Exhausted() && !slices.ContainsFunc(step.Needs, func(id string) bool {
		need := op.Step(id)
		return need == nil || !need.Done()
	})
}

func first(steps []projector.Step, match func(*projector.Step) bool) *projector.Step {
	for i := range steps {
		if match(&steps[i]) {
			return &steps[i]
		}
	}
	return nil
}
