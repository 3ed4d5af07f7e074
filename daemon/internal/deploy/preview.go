package deploy

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// DryRunEntry is what a deploy would do to one release, or to a component that has none.
type DryRunEntry struct {
	// Action is "install", "upgrade", "leave", "prune" or "push". In a resumed deploy it is "skip" or "run" for a finished action.
	Action    string
	Component string
	// Step is set for such an action.
	Step    string
	Chart   string
	Release events.Release
	Why     string
	// Manifest is what a chart renders, as Helm's dry run prints it. It may hold secrets.
	Manifest string
	// Kept and DeletedData name the objects with stored data that the release is done with, each with the reason.
	Kept, DeletedData []string
	// Push is set for that action, which has no chart.
	Push *diff.Push
}

// Preview says what the deploy would do to each release, or how a chart would fail. It warns of all else that a diff would.
func (d *Prepared) Preview(s *session.Session, dryRun spec.DryRun) ([]DryRunEntry, error) {
	if _, err := d.survey(s); err != nil {
		return nil, err
	}
	if err := d.foresee(s); err != nil {
		return nil, err
	}
	deploy, prune, err := d.preview(s, step.PreviewOptions{PathsOnly: true, DryRun: &dryRun})
	if err != nil {
		return nil, err
	}
	releases := map[events.Release]*helm.Preview{}
	var pushes, leftBehind []DryRunEntry
	afterCommand := false
	// refuse returns a failure, unless a command comes first.
	refuse := func(subject string, failure error) error {
		if failure == nil || !afterCommand {
			return failure
		}
		s.Warn(fmt.Sprintf("%s would fail, unless a command before it cures this: %v", subject, failure))
		return nil
	}
	for _, preview := range slices.Concat(deploy, prune) {
		afterCommand = afterCommand || preview.Command != "" && preview.Step.Action.Cmd != ""
		for _, warning := range preview.Warnings {
			s.Warn(warning)
		}
		for _, push := range preview.Pushes {
			pushes = append(pushes, DryRunEntry{Action: "push", Component: preview.Step.Component, Push: &push})
			if push.Failure == "" {
				continue
			}
			if err := refuse("a push", fmt.Errorf("%s %s: %s", push.Kind, push.Name, push.Failure)); err != nil {
				return nil, err
			}
		}
		release := preview.Release
		if release == nil {
			continue
		}
		for _, caution := range release.Cautions {
			s.Warn(caution)
		}
		if err := refuse("release "+preview.Step.Release.String(), release.Failure); err != nil {
			return nil, err
		}
		switch {
		case preview.Step.Kind != events.StepDeleteData:
			releases[preview.Step.Release] = release
		case len(release.Data.Deleted) > 0:
			leftBehind = append(leftBehind, DryRunEntry{
				Action: "prune", Release: preview.Step.Release, Why: "it was uninstalled, and left stored data", DeletedData: release.Data.Deleted,
			})
		}
	}
	all := slices.Concat(declared(d.source, releases), leftBehind, droppedFrom(d.basis, d.source, d.opts.Prune))
	for i := range all {
		if release := releases[all[i].Release]; release != nil {
			all[i].Manifest, all[i].Kept, all[i].DeletedData = release.Manifest, release.Data.Kept, release.Data.Deleted
		}
	}
	return slices.Concat(d.resumedActions(), pushes, all), nil
}

// foresee prepares a preview for what an unfinished deploy has left. A preview neither settles nor undoes that.
func (d *Prepared) foresee(s *session.Session) error {
	if h := d.basis.Handover; h != nil && len(h.Applied) > 0 {
		s.Warn(fmt.Sprintf("operation %s has not been finished; if its process is gone, a deploy first carries out its failure policy, which this does not show", h.Operation))
	}
	if !d.opts.Resume {
		return nil
	}
	return d.planResume(s)
}

// declared lists a package's charts in the definition's order, given the previews of those that are selected.
func declared(pkg *spec.Package, releases map[events.Release]*helm.Preview) (changes []DryRunEntry) {
	for _, component := range pkg.Components {
		for _, chart := range component.Charts {
			c := DryRunEntry{Action: "leave", Component: component.Name, Chart: chart.Name, Release: chart.Release, Why: "its component is not selected"}
			if component.Selected {
				c.Action, c.Why = string(releases[chart.Release].Diff.Action), ""
			}
			if component.Selected && c.Action == "leave" {
				c.Why = "it is unchanged"
			}
			changes = append(changes, c)
		}
	}
	return changes
}

// droppedFrom lists what is on record, and no longer in the package.
func droppedFrom(p *projector.Package, pkg *spec.Package, prune bool) (changes []DryRunEntry) {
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
			changes = append(changes, DryRunEntry{Action: action, Component: component.Name, Why: why})
		}
		for _, chart := range component.Charts {
			if !releases[chart.Release] {
				changes = append(changes, DryRunEntry{Action: action, Component: component.Name, Chart: chart.Name, Release: chart.Release, Why: why})
			}
		}
	}
	return changes
}
