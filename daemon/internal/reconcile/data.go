package reconcile

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// deleteKeptData returns an operation's steps, followed by one for each release that has gone from the package and
// left stored data. A release that is on record or in the plan needs none, as its own steps see to its data.
func deleteKeptData(p *projector.Package, start events.OperationStarted) []events.Step {
	covered := p.Releases()
	var needs []string
	for _, step := range start.Steps {
		covered = append(covered, step.Release)
		if !step.Cleanup {
			needs = append(needs, step.ID)
		}
	}
	var steps []events.Step
	for _, kept := range p.KeptData {
		if release := kept.Release; !slices.Contains(covered, release) {
			ref := events.StepRef{ID: string(events.StepDeleteData) + "/" + release.String(), Kind: events.StepDeleteData, Release: release}
			covered, steps = append(covered, release), append(steps, events.Step{StepRef: ref, Retries: start.Policy.Retries})
		}
	}
	chainAfter(needs, steps)
	return slices.Concat(start.Steps, steps)
}
