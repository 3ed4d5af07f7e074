package oncreate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/events"
)

// Plan holds the onCreate actions of a source's selected components.
type Plan struct {
	// before and after go by component. all has both, in the order in which they run.
	before, after map[string][]plannedAction
	all           []plannedAction
}

// plannedAction is an onCreate action with the defaults applied.
type plannedAction struct {
	// Step is what may be shown. Its build-time tokens are unfilled, as their values may be secret.
	events.Step
	// filled is the action to run.
	filled events.Action
	at     diag.Position
}

// NewPlan checks and plans the actions of some components. fill replaces the build-time tokens in a text.
func NewPlan(selected []zarfyaml.Component, fill func(string, diag.Position) string, warnings *diag.Warnings) (Plan, error) {
	plan := Plan{before: map[string][]plannedAction{}, after: map[string][]plannedAction{}}
	var errs diag.Errors
	for _, c := range selected {
		set := c.Actions.OnCreate
		for _, a := range set.All() {
			zarfyaml.CheckCreateAction(&errs, a)
		}
		for _, a := range slices.Concat(set.OnSuccess, set.OnFailure) {
			warnings.Addf(a.Position, "as in Zarf, onCreate's onSuccess and onFailure are never run")
		}
		if err := plan.add(c.Name, set, zarfyaml.Rewrite(set, fill)); err != nil {
			return Plan{}, err
		}
	}
	return plan, errs.Err()
}

// IsEmpty reports whether there is no action to run.
func (p *Plan) IsEmpty() bool { return len(p.all) == 0 }

// add pairs a component's actions with the same actions with their tokens filled.
func (p *Plan) add(component string, declared, filled zarfyaml.ActionSet) error {
	toShow, showErr := declared.Recorded()
	toRun, runErr := filled.Recorded()
	if err := errors.Join(showErr, runErr); err != nil {
		return err
	}
	pair := func(list string, declared []zarfyaml.Action, shown, run []events.Action) (all []plannedAction) {
		for i, a := range declared {
			ref := events.StepRef{ID: fmt.Sprintf("%s/onCreate/%s/%d", component, list, i+1), Kind: events.StepAction, Component: component}
			step := events.Step{StepRef: ref, Action: new(toShow.Resolve(shown[i]))}
			all = append(all, plannedAction{step, toRun.Resolve(run[i]), a.Position})
		}
		return all
	}
	p.before[component] = pair("before", declared.Before, toShow.Before, toRun.Before)
	p.after[component] = pair("after", declared.After, toShow.After, toRun.After)
	p.all = slices.Concat(p.all, p.before[component], p.after[component])
	return nil
}
