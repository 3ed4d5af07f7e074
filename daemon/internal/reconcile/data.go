package reconcile

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// deleteKeptData returns an operation's steps, followed by one for each release that may leave stored data: those that
// the steps change, and those that have been uninstalled before. A removal's uninstalls delete their data themselves.
func deleteKeptData(p *projector.Package, start events.OperationStarted) []events.Step {
	var steps []events.Step
	add := func(release events.Release) {
		ref := events.StepRef{ID: string(events.StepDeleteData) + "/" + release.String(), Kind: events.StepDeleteData, Release: release}
		if !slices.ContainsFunc(steps, func(s events.Step) bool { return s.StepRef == ref }) {
			steps = append(steps, events.Step{StepRef: ref, Retries: start.Policy.Retries})
		}
	}
	for _, step := range start.Steps {
		returns := step.Kind == events.StepRollback && step.Expect != step.To
		takesBack := step.Kind == events.StepUninstall && start.Kind == events.Rollback
		if step.Kind == events.StepApply || returns || takesBack {
			add(step.Release)
		}
	}
	for _, kept := range p.KeptData {
		if staysUninstalled(p, start.Steps, kept.Release) {
			add(kept.Release)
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

// beganDeletingData reports whether an operation is past undoing: all else has succeeded, and the earlier revisions' data may be gone.
func beganDeletingData(op *projector.Operation) bool {
	return first(op.Steps, func(s *projector.StepState) bool { return s.Kind == events.StepDeleteData && s.Tries > 0 }) != nil
}
