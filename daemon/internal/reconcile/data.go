package reconcile

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// deleteKeptData returns an operation's steps, followed by one for each release that has been uninstalled and has left stored data.
func deleteKeptData(p *projector.Package, start events.OperationStarted) []events.Step {
	var steps []events.Step
	for _, kept := range p.KeptData {
		ref := events.StepRef{ID: string(events.StepDeleteData) + "/" + kept.Release.String(), Kind: events.StepDeleteData, Release: kept.Release}
		if staysUninstalled(p, start.Steps, kept.Release) && !slices.ContainsFunc(steps, func(s events.Step) bool { return s.StepRef == ref }) {
			steps = append(steps, events.Step{StepRef: ref, Retries: start.Policy.Retries})
		}
	}
	var needs []string
	for _, step := range start.Steps {
		if !step.Cleanup {
			needs = append(needs, step.ID)
		}
	}
	chainAfter(needs, steps)
	return slices.Concat(start.Steps, steps)
}

// staysUninstalled reports whether a release is uninstalled, and none of some steps brings it back or sees to its objects.
func staysUninstalled(p *projector.Package, steps []events.Step, release events.Release) bool {
	purged := false
	for _, step := range steps {
		if step.Release == release && step.Kind != events.StepPurge {
			return false
		}
		purged = purged || step.Release == release
	}
	_, chart := p.Chart(release)
	return chart == nil || purged
}
