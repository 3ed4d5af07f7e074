package projector

import "github.com/decklog/decklog/events"

// stepEffect is how a step changes the package's record.
type stepEffect int

const (
	noEffect stepEffect = iota
	// deploysChart gives a chart a new version and status.
	deploysChart
	// revertsChart returns a chart to its earlier version, and leaves its status.
	revertsChart
	// uninstallsChart deletes a chart's objects.
	uninstallsChart
	// runsAction is recorded, in a removal, so that the action is not run twice.
	runsAction
)

// effectOf classifies a step. A kind from a later version has no effect.
func effectOf(kind events.StepKind, cleanup bool) stepEffect {
	switch kind {
	case events.StepApply:
		return deploysChart
	case events.StepRollback:
		if cleanup {
			return revertsChart
		}
		return deploysChart
	case events.StepUninstall:
		return uninstallsChart
	case events.StepAction:
		if !cleanup {
			return runsAction
		}
	case events.StepPurge: // counts together with the release's uninstall; see [Operation.purged]
	case events.StepDeleteData, events.StepSettle, events.StepFiles, events.StepHealth, events.StepRepair, events.StepImages, events.StepRepository, events.StepRestore, events.StepInject:
	}
	return noEffect
}
