package reconcile

import (
	"slices"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Plan is an operation before it starts: the events that open it.
type Plan struct {
	Start events.OperationStarted
	// Definition is nil if the operation leaves the definition alone.
	Definition *events.DefinitionRecorded
	// Waived lists the steps that the user skips.
	Waived []events.StepRef
}

// Deploy plans to apply the selected components of a package, in order.
func Deploy(p *projector.Package, pkg *spec.Package, policy events.Policy) Plan {
	start := events.OperationStarted{Kind: events.Deploy, Policy: policy, Generation: p.Generation + 1}
	var declared []events.Release
	for _, component := range pkg.Components {
		for _, chart := range component.Charts {
			declared = append(declared, chart.Release)
			if component.Selected {
				step := releaseStep(events.StepApply, component.Name, chart.Name, chart.Release)
				step.Version, step.NoWait = chart.Version, chart.NoWait
				start.Steps = append(start.Steps, step)
			}
		}
		if component.Selected {
			start.Deploys = append(start.Deploys, component.Name)
		}
	}
	start.Steps = chain(start.Steps...)
	definition := p.Redefine(pkg.Definition, declared)
	return Plan{Start: start, Definition: &definition}
}

// SettleFirst puts a step before all others for each release that an earlier
// operation left pending.
func (p *Plan) SettleFirst(stuck []events.Release) {
	var steps []events.Step
	for _, release := range stuck {
		steps = append(steps, events.Step{StepRef: events.StepRef{
			ID: string(events.StepSettle) + "/" + release.String(), Kind: events.StepSettle, Release: release,
		}})
	}
	p.Start.Steps = chain(slices.Concat(steps, p.Start.Steps)...)
}

func releaseStep(kind events.StepKind, component, chart string, release events.Release) events.Step {
	return events.Step{StepRef: events.StepRef{
		ID: component + "/" + string(kind) + "/" + release.String(), Kind: kind, Component: component, Chart: chart, Release: release,
	}}
}

// chain makes each step need the one before it. A cleanup action stands aside:
// it runs whatever became of the others.
func chain(steps ...events.Step) []events.Step {
	previous := ""
	for i, step := range steps {
		if step.Cleanup && step.Kind == events.StepAction {
			continue
		}
		if previous != "" {
			steps[i].Needs = []string{previous}
		}
		previous = step.ID
	}
	return steps
}
