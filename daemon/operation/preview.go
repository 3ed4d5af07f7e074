package operation

import (
	"context"
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/reconcile"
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

// Preview checks a package as [Runner.Deploy] does and says what that would
// change, or how a chart would fail. It writes nothing, to the cluster or to the ledger.
func (r *Runner) Preview(ctx context.Context, req Request, pkg *spec.Package, prune bool) ([]Change, error) {
	req = req.withDefaults(pkg)
	s, err := r.newSession(ctx, req.Site, req.Key)
	if err != nil {
		return nil, err
	}
	defer s.end(nil)
	if err := s.check(req, pkg); err != nil {
		return nil, err
	}
	p, err := s.store.Preview(s.ctx, s.actor())
	if err != nil {
		return nil, err
	}
	heads, err := s.survey(p, pkg)
	if err != nil {
		return nil, err
	}
	s.warnOfTrimming(req.Policy, pkg, heads)

	plan, err := reconcile.Deploy(p, pkg, req.Policy)
	if err != nil {
		return nil, err
	}
	diffs := map[events.Release]step.Change{}
	whole := step.Plan{Policy: req.Policy, Steps: plan.Start.Steps, Heads: heads, Package: p, Dropped: plan.Definition.DroppedReleases, DryRun: req.DryRun}
	var pushes, leftBehind []Change
	for _, planned := range plan.Start.Steps {
		change, err := s.steps.New(planned).Diff(s.ctx, whole)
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
	dropped := droppedChanges(p, pkg, prune)
	for i, change := range dropped {
		if prune && change.Release != (events.Release{}) {
			uninstall := events.Step{StepRef: events.StepRef{Kind: events.StepUninstall, Release: change.Release}}
			data, err := s.steps.DataOfUninstall(s.ctx, p, req.Policy, uninstall)
			if err != nil {
				return nil, err
			}
			dropped[i].Kept, dropped[i].DeletedData = data.Kept, data.Deleted
		}
	}
	return slices.Concat(pushes, declaredChanges(pkg, diffs), leftBehind, dropped), nil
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
