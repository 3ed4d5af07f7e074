package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// forgetUndoneActions takes out of the record what a step that starts makes untrue of the actions that have finished.
func (p *Package) forgetUndoneActions(s events.StepStarted) {
	if p.Resumable == nil {
		return
	}
	r := *p.Resumable
	forget := func(match func(events.FinishedAction) bool) {
		r.Actions = slices.DeleteFunc(slices.Clone(r.Actions), match)
	}
	switch {
	case s.Kind == events.StepAction && s.Cleanup: // it may take back whatever its component's actions did
		forget(func(a events.FinishedAction) bool { return a.Component == s.Component })
	case s.Kind == events.StepAction && !s.Resumed:
		forget(func(a events.FinishedAction) bool { return a.ID == s.ID })
	case s.Cleanup && s.Release != events.Release{} && !slices.Contains(r.Undone, s.Release):
		r.Undone = append(slices.Clip(r.Undone), s.Release)
	default:
		return
	}
	p.Resumable = &r
}

// noteFinishedAction records that a step is done, if it is an action that a resumed deploy could skip.
func (p *Package) noteFinishedAction(step *StepState) {
	if p.Resumable == nil || step.Kind != events.StepAction || step.Cleanup || step.Last.Outcome != events.Succeeded {
		return
	}
	r := *p.Resumable
	r.Actions = append(slices.Clip(r.Actions), events.FinishedAction{ID: step.ID, Component: step.Component, Inputs: step.Inputs})
	p.Resumable = &r
}
