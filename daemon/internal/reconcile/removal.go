package reconcile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Finalizing is what a plan with finalizer steps needs to know.
type Finalizing struct {
	Policy events.Policy
	// Latest holds the newest revision of each release that exists.
	Latest map[events.Release]events.Revision
}

// Remove plans to remove the components that the globs name, or all of them.
// It leaves out what an earlier removal finished, and waives the steps in skip.
func Remove(p *projector.Package, f Finalizing, globs, skip []string) (Plan, error) {
	names, err := selectComponents(p, globs, "remove")
	if err != nil {
		return Plan{}, err
	}
	start, err := f.finalize(p,
		func(c *events.Component) bool { return slices.Contains(names, c.Name) },
		func(c *events.Component, _ *events.Chart) bool { return slices.Contains(names, c.Name) })
	if err != nil {
		return Plan{}, err
	}
	start.Kind = events.Remove
	if len(names) == len(p.Components) {
		start.Steps = deleteKeptData(p, start)
	}
	waived, err := waive(start.Steps, skip)
	return Plan{Start: start, Waived: waived}, err
}

// Prune plans to remove what the package's definition has dropped.
func Prune(p *projector.Package, f Finalizing) (Plan, error) {
	start, err := f.finalize(p,
		func(c *events.Component) bool { return c.Dropped },
		func(_ *events.Component, chart *events.Chart) bool { return chart.Dropped })
	start.Kind = events.Prune
	return Plan{Start: start}, err
}

// finalize plans, in reverse order of deployment, to remove the chosen charts,
// and those chosen components that this leaves empty. Only a component that
// goes as a whole has its actions run, and none goes before those that need it.
func (f Finalizing) finalize(p *projector.Package, chosen func(*events.Component) bool,
	chosenChart func(*events.Component, *events.Chart) bool,
) (events.OperationStarted, error) {
	start := events.OperationStarted{Policy: f.Policy}
	var stages []stage
	for _, component := range slices.Backward(p.Components) {
		var charts []events.Step
		whole := chosen(&component)
		for _, chart := range slices.Backward(component.Charts) {
			if chosenChart(&component, &chart) {
				charts = append(charts, f.chartSteps(component.Name, chart)...)
			} else {
				whole = false
			}
		}
		if !whole {
			stages = append(stages, stage{component.Name, charts})
			continue
		}
		actions, err := p.Definition.Component(component.Name).Actions()
		if err != nil {
			return start, err
		}
		set, name := actions.OnRemove, component.Name
		start.Removes = append(start.Removes, name)
		steps := slices.Concat(
			actionSteps(name, "before", set, set.Before, f.Policy.Retries), charts,
			actionSteps(name, "after", set, set.After, f.Policy.Retries),
			actionSteps(name, "onSuccess", set, set.OnSuccess, f.Policy.Retries),
			actionSteps(name, onFailure, set, set.OnFailure, f.Policy.Retries))
		stages = append(stages, stage{name, slices.DeleteFunc(steps, func(s events.Step) bool { return slices.Contains(p.Finalized, s.ID) })})
	}
	start.Steps = removalGraph(p.Definition).link(stages)
	return start, nil
}

func (f Finalizing) chartSteps(component string, chart events.Chart) []events.Step {
	kinds := []events.StepKind{events.StepUninstall, events.StepPurge}
	if chart.HelmStatus == "uninstalled" && len(chart.Objects) == 0 && f.Latest[chart.Release] == chart.Revision {
		kinds = kinds[1:]
	}
	var steps []events.Step
	for _, kind := range kinds {
		step := releaseStep(kind, component, chart.Name, chart.Release)
		step.Version, step.Retries, step.Expect = chart.Version, f.Policy.Retries, f.Latest[chart.Release]
		steps = append(steps, step)
	}
	return steps
}

// selectComponents reads globs as Zarf does: a leading dash excludes.
func selectComponents(p *projector.Package, globs []string, verb string) ([]string, error) {
	var all, included, excluded []string
	for _, component := range p.Components {
		all = append(all, component.Name)
	}
	for _, glob := range globs {
		pattern, exclude := strings.CutPrefix(glob, "-")
		matches := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
			ok, _ := path.Match(pattern, name)
			return !ok
		})
		switch {
		case len(matches) == 0:
			return nil, fmt.Errorf("%s has no component %q on record; it has: %s", p.Key.Package, pattern, strings.Join(all, ", "))
		case exclude:
			excluded = append(excluded, matches...)
		default:
			included = append(included, matches...)
		}
	}
	if len(globs) == 0 {
		return all, nil
	}
	included = slices.DeleteFunc(included, func(name string) bool { return slices.Contains(excluded, name) })
	if len(included) == 0 {
		return nil, fmt.Errorf("--components %s leaves nothing to %s; to %[2]s all but one, say '*,-NAME'", strings.Join(globs, ","), verb)
	}
	return included, nil
}

func waive(steps []events.Step, skip []string) ([]events.StepRef, error) {
	var ids []string
	var waived []events.StepRef
	for _, step := range steps {
		ids = append(ids, step.ID)
		if slices.Contains(skip, step.ID) {
			waived = append(waived, step.StepRef)
		}
	}
	for _, id := range skip {
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("this removal has no step %q to skip; its steps are: %s", id, strings.Join(ids, ", "))
		}
	}
	return waived, nil
}
