package reconcile

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// StillFinished returns the actions that a package's last deploy finished and that still count, given the steps of a
// deploy of the same source. One that follows a chart which a failure policy has undone, or is yet to undo, does not.
// Nor does one that follows a release which is no longer as decklog deployed it.
func StillFinished(p *projector.Package, steps []events.Step, heads map[events.Release]Head) []events.FinishedAction {
	undone := slices.Clone(p.Resumable.Undone)
	for _, step := range steps {
		if head := heads[step.Release]; step.Kind == events.StepApply && (head.Author == "" || head.Status != "deployed") {
			undone = append(undone, step.Release)
		}
	}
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
