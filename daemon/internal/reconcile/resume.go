package reconcile

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// StillFinished returns the actions that a package's last deploy finished and that still count, given the steps of a
// deploy of the same source. One that follows a chart which a failure policy has undone, or is yet to undo, does not.
func StillFinished(p *projector.Package, steps []events.Step) []events.FinishedAction {
	undone := slices.Clone(p.Resumable.Undone)
	if h := p.Handover; h != nil {
		for _, applied := range h.Applied {
			if undoSteps(h.Policy, stateOf(applied)) != nil {
				undone = append(undone, applied.Release)
			}
		}
	}
	void := map[string]bool{}
	for _, step := range steps {
		void[step.ID] = slices.Contains(undone, step.Release) || slices.ContainsFunc(step.Needs, func(id string) bool { return void[id] })
	}
	return slices.DeleteFunc(slices.Clone(p.Resumable.Actions), func(a events.FinishedAction) bool { return void[a.ID] })
}
