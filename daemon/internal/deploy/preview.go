package deploy

import (
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Change is what a deploy would do to one release, or to a component that has none.
type Change struct {
	// Action is "install", "upgrade", "leave", "prune" or "push".
	Action    string
	Component string
	Chart     string
	Release   events.Release
	Why       string
	// Manifest is what a chart renders, as Helm's dry run prints it. It may hold secrets.
	Manifest string
	// Kept and DeletedData name the objects with stored data that the release is done with, each with the reason.
	Kept, DeletedData []string
	// Push is set for that action, which has no chart.
	Push *diff.Push
}

// Preview says what the deploy would do to each release, or how a chart would fail.
func (d *Prepared) Preview(s *session.Session, dryRun spec.DryRun) (_ []Change, err error) {
	whole := d.stepPlan()
	whole.DryRun = dryRun
	if whole.Heads, err = d.survey(s); err != nil {
		return nil, err
	}
	diffs := map[events.Release]step.Change{}
	var pushes, leftBehind []Change
	for _, planned := range whole.Steps {
		change, err := d.work.Steps.New(planned).Diff(s.Ctx, whole)
		if err != nil {
			return nil, err
		}
		if planned.Kind != events.StepDeleteData {
			diffs[planned.Release] = change
		} else if len(change.Data.Deleted) > 0 {
			leftBehind = append(leftBehind, Change{Action: change.Action, Release: planned.Release, Why: change.Why, DeletedData: change.Data.Deleted})
		}
		for _, push := range change.Pushes {
			pushes = append(pushes, Change{Action: "push", Component: planned.Component, Push: &push})
		}
	}
	dropped := droppedChanges(d.basis, d.source, d.opts.Prune)
	for i, change := range dropped {
		if d.opts.Prune && change.Release != (events.Release{}) {
			uninstall := events.Step{StepRef: events.StepRef{Kind: events.StepUninstall, Release: change.Release}}
			data, err := d.work.Steps.DataOfUninstall(s.Ctx, d.basis, d.opts.Policy, uninstall)
			if err != nil {
				return nil, err
			}
			dropped[i].Kept, dropped[i].DeletedData = data.Kept, data.Deleted
		}
	}
	return slices.Concat(pushes, declaredChanges(d.source, diffs), leftBehind, dropped), nil
}

// declaredChanges lists a package's charts in the definition's order, given what their steps would do.
func declaredChanges(pkg *spec.Package, diffs map[events.Release]step.Change) (changes []Change) {
	for _, component := range pkg.Components {
		for _, chart := range component.Charts {
			change := step.Change{Action: "leave", Why: "its component is not selected"}
			if component.Selected {
				change = diffs[chart.Release]
			}
			changes = append(changes, Change{
				Action: change.Action, Component: component.Name, Chart: chart.Name, Release: chart.Release, Why: change.Why,
				Manifest: change.Manifest, Kept: change.Data.Kept, DeletedData: change.Data.Deleted,
			})
		}
	}
	return changes
}

// droppedChanges lists what is on record, and no longer in the package.
func droppedChanges(p *projector.Package, pkg *spec.Package, prune bool) (changes []Change) {
	releases, components := map[events.Release]bool{}, map[string]bool{}
	for _, component := range pkg.Components {
		components[component.Name] = true
		for _, chart := range component.Charts {
			releases[chart.Release] = true
		}
	}
	action, why := "leave", "dropped from the package; --prune removes it"
	if prune {
		action, why = "prune", "dropped from the package"
	}
	for _, component := range p.Components {
		if len(component.Charts) == 0 && !components[component.Name] {
			changes = append(changes, Change{Action: action, Component: component.Name, Why: why})
		}
		for _, chart := range component.Charts {
			if !releases[chart.Release] {
				changes = append(changes, Change{Action: action, Component: component.Name, Chart: chart.Name, Release: chart.Release, Why: why})
			}
		}
	}
	return changes
}
