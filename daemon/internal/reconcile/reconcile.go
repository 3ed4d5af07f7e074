// Package reconcile decides, and does nothing: which steps an operation has,
// and, given how far they have come, what happens next. A first run and a
// recovery get their answers from the same function.
package reconcile

import (
	"slices"
	"sync"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Decision is what to do now. At most one field is set; none means to wait for
// the steps that are running.
type Decision struct {
	// Resolve is a try whose owner died. Find out how it went.
	Resolve *projector.StepState
	// Start lists the steps to try next, side by side.
	Start []*projector.StepState
	// Finish ends the operation.
	Finish *events.OperationFinished
}

// Next decides for an open operation.
func Next(op *projector.Operation) Decision {
	if orphan := first(op.Steps, func(s *projector.StepState) bool { return s.Orphaned }); orphan != nil {
		return Decision{Resolve: orphan}
	}
	steps := index(op)
	switch next := steps.forward(op); {
	case len(next) > 0:
		return Decision{Start: next}
	case first(op.Steps, func(s *projector.StepState) bool { return s.Running }) != nil:
		return Decision{}
	case op.Kind == events.Settle && op.Finishes != nil:
		return steps.nextFinishing(op)
	case first(op.Steps, func(s *projector.StepState) bool { return !s.Cleanup && !s.Done() }) == nil && op.Superseded == "":
		return Decision{Finish: success(op)}
	}
	if owed := steps.nextCleanup(op); owed != nil {
		return Decision{Start: []*projector.StepState{owed}}
	}
	return Decision{Finish: failure(op)}
}

// Stops reports whether a running step should be cut short. A cancel lets a deploy's
// cleanup run, and lets a finalizer's command end, since half of one may do harm.
func Stops(op *projector.Operation, step events.Step) bool {
	switch {
	case op.Superseded != "":
		return true
	case op.Kind == events.Deploy:
		return op.Cancelled && !step.Cleanup || waitsInVain(op, step)
	}
	return op.Cancelled && (step.Action == nil || step.Action.Wait != nil)
}

// byID returns an operation's steps by their ids.
type byID func() map[string]*projector.StepState

// index does its work only when first asked, since most decisions are to wait.
func index(op *projector.Operation) byID {
	return sync.OnceValue(func() map[string]*projector.StepState {
		steps := make(map[string]*projector.StepState, len(op.Steps))
		for _, step := range op.Steps {
			steps[step.ID] = step
		}
		return steps
	})
}

// forward returns the steps of the plan that can start beside those that run.
// A component that has begun goes before one that has not.
func (steps byID) forward(op *projector.Operation) []*projector.StepState {
	if op.Halt != nil || op.Superseded != "" || op.Inherited {
		return nil
	}
	room := max(op.Policy.Parallel, 1)
	for _, step := range op.Steps {
		if step.Running && step.Kind != events.StepInject {
			room--
		}
	}
	begun := map[string]bool{}
	var beside, following, opening []*projector.StepState
	for _, step := range op.Steps {
		var among *[]*projector.StepState
		switch {
		case step.Running, step.Cleanup && !step.Done():
		case step.Done():
			if step.Tries > 0 && room > 0 {
				begun[step.Component] = true
			}
		case step.Kind == events.StepInject:
			among = &beside
		case len(following) >= room:
		case step.Tries > 0, begun[step.Component]:
			among = &following
		case len(opening) < room:
			among = &opening
		}
		if among != nil && steps.ready(step) {
			*among = append(*among, step)
		}
	}
	next := slices.Concat(following, opening)
	next = next[:min(len(next), max(room, 0))]
	// An injection takes no room, and starts with its component's first release.
	return append(next, slices.DeleteFunc(beside, func(inject *projector.StepState) bool {
		return !slices.ContainsFunc(next, func(s *projector.StepState) bool { return s.Component == inject.Component }) &&
			first(op.Steps, func(s *projector.StepState) bool {
				return s.Component == inject.Component && s.Kind == events.StepApply && s.Tries == 0
			}) != nil
	})...)
}

// nextCleanup returns the next step that a halted operation has to take, or nil.
func (steps byID) nextCleanup(op *projector.Operation) *projector.StepState {
	if op.Halt == nil || op.Superseded != "" || op.Inherited {
		return nil
	}
	// A release that the owner's death left half changed is finished, though another step has failed.
	if cut := first(op.Steps, func(s *projector.StepState) bool {
		return op.Kind != events.Deploy && !s.Cleanup && s.Kind != events.StepAction && s.Last.Outcome == events.Undetermined
	}); cut != nil && !op.Cancelled {
		return cut
	}
	return first(cleanup(op), steps.ready)
}

// ready reports whether a step has a try left and all that it needs.
func (steps byID) ready(step *projector.StepState) bool {
	return !step.Done() && !step.Exhausted() && steps.met(step.Needs)
}

// met reports whether some steps are done. A waived step is done from the start, and
// one that is stored with Overlaps may have been done early, so their own needs count too.
func (steps byID) met(needs []string) bool {
	return !slices.ContainsFunc(needs, func(id string) bool {
		need := steps()[id]
		return need == nil || !need.Done() || (need.Tries == 0 || need.Overlaps) && !steps.met(need.Needs)
	})
}

func first(steps []*projector.StepState, match func(*projector.StepState) bool) *projector.StepState {
	for _, step := range steps {
		if match(step) {
			return step
		}
	}
	return nil
}
