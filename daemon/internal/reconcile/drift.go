package reconcile

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Comparable reports whether a package is at rest, so that a difference in the cluster is a drift and not somebody's work in hand.
func Comparable(p *projector.Package) bool {
	return !p.Key.Local() && !p.Unfinished() && p.Abandoned == "" && (p.Phase == events.PhaseReady || p.Phase == events.PhaseFailed)
}

// DriftNews returns the events that bring the record up to what a comparison has found.
// A drift on record has cleared only if the comparison covered it.
func DriftNews(p *projector.Package, found []events.Drift, covered func(events.Drift) bool) (news []events.Payload) {
	// The subject of a drift is what the event that clears it names.
	subject := func(d events.Drift) events.DriftCleared {
		return events.DriftCleared{Release: d.Release, Object: d.Object}
	}
	isFound := make(map[events.DriftCleared]bool, len(found))
	for _, d := range found {
		isFound[subject(d)] = true
	}
	onRecord := map[events.DriftCleared]events.Drift{}
	for _, known := range p.Drift {
		if isFound[subject(known.Drift)] {
			onRecord[subject(known.Drift)] = known.Drift
		} else if covered(known.Drift) {
			news = append(news, subject(known.Drift))
		}
	}
	for _, d := range found {
		if known, has := onRecord[subject(d)]; !has || addsTo(d, known) {
			news = append(news, events.DriftFound{Drift: d})
		}
	}
	return news
}

// addsTo reports whether a drift is more than a known one. Another edit of the same field by the same manager is not.
func addsTo(d, known events.Drift) bool {
	return d.Kind != known.Kind || d.Revision != known.Revision || d.Status != known.Status || slices.ContainsFunc(d.Edits, func(edit events.Edit) bool {
		return !slices.ContainsFunc(known.Edits, func(old events.Edit) bool { return old.Path == edit.Path && old.Manager == edit.Manager })
	})
}

// DriftEndedBy returns the events that clear the drift which a step has put an end to.
func DriftEndedBy(p *projector.Package, f events.StepFinished) []events.Payload {
	step := p.Operation.Step(f.ID)
	if step == nil || f.Outcome != events.Succeeded && f.Reason != events.ReasonUnchanged {
		return nil
	}
	repaired := make(map[events.Object]bool, len(step.Repairs))
	for _, o := range step.Repairs {
		repaired[o] = true
	}
	return DriftNews(p, nil, func(d events.Drift) bool {
		switch step.Kind {
		case events.StepApply, events.StepRollback, events.StepUninstall:
			return d.Release == step.Release
		case events.StepRepair:
			return d.Release == step.Release && repaired[d.Object]
		case events.StepPurge, events.StepDeleteData, events.StepSettle, events.StepAction, events.StepFiles, events.StepHealth,
			events.StepImages, events.StepRepository, events.StepRestore, events.StepInject:
		}
		return false
	})
}

// Repair plans to undo some drift: a release returns to its revision on record, and objects to their deployed
// content. Latest holds the newest revision of each release.
func Repair(p *projector.Package, drift []events.Drift, policy events.Policy, latest map[events.Release]events.Revision) Plan {
	policy.ForceConflicts = true
	start := events.OperationStarted{Kind: events.Repair, Policy: policy, Generation: p.Generation}
	for component, chart := range p.Charts() {
		var objects []events.Object
		whole := false
		for _, d := range drift {
			if d.Release == chart.Release {
				objects, whole = append(objects, d.Object), whole || d.OfRelease()
			}
		}
		step := releaseStep(events.StepRepair, component.Name, chart.Name, chart.Release)
		step.Repairs = objects
		if whole {
			step = releaseStep(events.StepRollback, component.Name, chart.Name, chart.Release)
			step.To = chart.Revision
		}
		step.Expect, step.Version, step.NoWait = latest[chart.Release], chart.Version, chart.NoWait
		if len(objects) > 0 {
			start.Steps = append(start.Steps, step)
		}
	}
	start.Steps = chain(start.Steps...)
	return Plan{Start: start}
}
