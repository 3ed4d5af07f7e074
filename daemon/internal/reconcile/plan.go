package reconcile

import (
	"fmt"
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
	// Actions is for the caller to fill in, if the steps have onRemove actions.
	Actions spec.Removal
}

// Unwaived returns a copy of the steps that are to be taken.
func (p Plan) Unwaived() []events.Step {
	return slices.DeleteFunc(slices.Clone(p.Start.Steps), func(step events.Step) bool { return slices.Contains(p.Waived, step.StepRef) })
}

// Deploy plans to deploy the selected components of a package: in order or,
// under a parallel policy, each after those that it needs.
func Deploy(p *projector.Package, pkg *spec.Package, policy events.Policy) (Plan, error) {
	start := events.OperationStarted{Kind: events.Deploy, Policy: policy, Generation: p.Generation + 1}
	var declared []events.Release
	var stages []stage
	for _, component := range pkg.Components {
		for _, chart := range component.Charts {
			declared = append(declared, chart.Release)
			if own := chart.Options.Policy.OnFailure; own != "" && own != events.Keep && own != events.Revert {
				return Plan{}, fmt.Errorf("chart %s: its own failure policy can be %s or %s, and is %s", chart.Name, events.Keep, events.Revert, own)
			}
		}
		if !component.Selected {
			continue
		}
		actions, err := pkg.Definition.Component(component.Name).Actions()
		if err != nil {
			return Plan{}, err
		}
		start.Deploys = append(start.Deploys, component.Name)
		if pkg.Definition.Connectivity != events.AirGapped {
			component.Images, component.Repositories = nil, nil
		}
		stages = append(stages, stage{component.Name, deploySteps(component, actions.OnDeploy)})
	}
	if policy.Parallel > 0 {
		start.Steps = deployGraph(pkg.Definition).link(stages)
	} else {
		start.Steps = chain(graph{}.link(stages)...)
	}
	start.Steps = mergeImageSteps(start.Steps)
	if policy.DeleteData {
		start.Steps = deleteKeptData(p, start)
	}
	definition := p.Redefine(withPushed(p, pkg), declared)
	return Plan{Start: start, Definition: &definition}, nil
}

// RemovalActions returns the steps of the onRemove actions of a package's selected components.
func RemovalActions(pkg *spec.Package) (steps []events.Step, err error) {
	for _, component := range pkg.Components {
		actions, err := pkg.Definition.Component(component.Name).Actions()
		if err != nil {
			return nil, err
		}
		if set := actions.OnRemove; component.Selected {
			steps = append(steps, actionSteps(component.Name, "onRemove", set, slices.Concat(set.Before, set.After, set.OnSuccess, set.OnFailure), 0)...)
		}
	}
	return steps, nil
}

// AsWritten returns a deploy's actions by the ids of their steps, with the
// credentials that a step may not hold.
func AsWritten(pkg *spec.Package) map[string]events.Action {
	actions := map[string]events.Action{}
	for _, component := range pkg.Components {
		for _, step := range deploySteps(component, component.OnDeploy) {
			if step.Action != nil {
				actions[step.ID] = *step.Action
			}
		}
	}
	return actions
}

// deploySteps lists a component's steps in Zarf's order.
func deploySteps(c spec.Component, set events.ActionSet) []events.Step {
	steps := actionSteps(c.Name, "before", set, set.Before, 0)
	if c.PlaceFiles != nil {
		steps = append(steps, componentStep(events.StepFiles, c.Name))
	}
	steps = append(steps, pushSteps(c)...)
	if len(c.Injections) > 0 {
		steps = append(steps, injectStep(c))
	}
	for _, chart := range c.Charts {
		step := releaseStep(events.StepApply, c.Name, chart.Name, chart.Release)
		step.Version, step.NoWait, step.Overrides = chart.Version, chart.NoWait, chart.Options.Policy
		steps = append(steps, step)
	}
	steps = append(steps, actionSteps(c.Name, "after", set, set.After, 0)...)
	if len(c.Checks) > 0 {
		step := componentStep(events.StepHealth, c.Name)
		step.Checks = c.Checks
		steps = append(steps, step)
	}
	return slices.Concat(steps, actionSteps(c.Name, "onSuccess", set, set.OnSuccess, 0), actionSteps(c.Name, onFailure, set, set.OnFailure, 0))
}

// Settle plans to end what another ledger's abandoned operation left of some releases.
func Settle(p *projector.Package, releases []events.Release) Plan {
	plan := Plan{Start: events.OperationStarted{Kind: events.Settle, Settles: p.Abandoned}}
	plan.SettleFirst(releases)
	return plan
}

// ExpectForApplies tells each step that applies a chart the newest revision of its release, which is zero if there is none.
func (p *Plan) ExpectForApplies(latest func(events.Release) events.Revision) {
	for i, step := range p.Start.Steps {
		if step.Kind == events.StepApply {
			p.Start.Steps[i].Expect = latest(step.Release)
		}
	}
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
	settled := chainAfter(nil, steps)
	for i, step := range p.Start.Steps {
		if len(step.Needs) == 0 && !isCleanupAction(step) {
			p.Start.Steps[i].Needs = settled
		}
	}
	p.Start.Steps = slices.Concat(steps, p.Start.Steps)
}

const onFailure = "onFailure"

// actionSteps plans one list of a set. Retries is for the commands that have no
// number of their own. A wait has one try, since it polls.
func actionSteps(component, list string, set events.ActionSet, actions []events.Action, retries int) []events.Step {
	var steps []events.Step
	for i, action := range actions {
		action = set.Resolve(action)
		step := events.Step{
			StepRef: events.StepRef{ID: fmt.Sprintf("%s/%s/%d", component, list, i+1), Kind: events.StepAction, Component: component},
			Cleanup: list == onFailure,
			Action:  &action,
		}
		if action.MaxRetries != nil {
			step.Retries = *action.MaxRetries
		} else if !step.Cleanup && action.Wait == nil {
			step.Retries = retries
		}
		steps = append(steps, step)
	}
	return steps
}

func componentStep(kind events.StepKind, component string) events.Step {
	return events.Step{StepRef: events.StepRef{ID: component + "/" + string(kind), Kind: kind, Component: component}}
}

func releaseStep(kind events.StepKind, component, chart string, release events.Release) events.Step {
	return events.Step{StepRef: events.StepRef{
		ID: component + "/" + string(kind) + "/" + release.String(), Kind: kind, Component: component, Chart: chart, Release: release,
	}}
}
