package deploy

import (
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/internal/removal"
	"github.com/decklog/decklog/daemon/internal/savedplan"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
)

// Diff says what the deploy would change in each object, with secrets masked. If save is not nil, it is given a saved plan.
func (d *Prepared) Diff(s *session.Session, pathsOnly bool, save func([]byte) error) (diff.Package, error) {
	found, err := d.compare(s, d.work.Steps, step.Detail{Masker: compare.Masker{Redactor: s.Redactor, PathsOnly: pathsOnly}, RenderTwice: save != nil})
	if err != nil || save == nil {
		return found.Diff, err
	}
	content, err := savedplan.Encode(s, found)
	if err != nil {
		return found.Diff, err
	}
	return found.Diff, save(content)
}

// compare compares the deploy, and the prune that follows it, with the cluster.
func (d *Prepared) compare(s *session.Session, steps *step.Env, detail step.Detail) (found savedplan.Deploy, err error) {
	found = savedplan.Deploy{Source: d.source, Policy: d.opts.Policy, Connected: d.opts.Connected, Prune: d.opts.Prune}
	found.Diff = diff.Package{Name: s.Key.Package, Override: s.Key.Override, Releases: []diff.Release{}}
	whole := d.stepPlan()
	whole.Detail = &detail
	if found.Bases, err = session.DiffSteps(s.Ctx, steps, whole, &found.Diff); err != nil {
		return found, err
	}
	if !d.opts.Prune {
		for _, dropped := range droppedChanges(d.basis, d.source, false) {
			found.Diff.Releases = append(found.Diff.Releases, diff.Release{Action: diff.Leave, Component: dropped.Component, Release: dropped.Release, Why: dropped.Why})
		}
		return found, nil
	}

	redefined, prune, err := removal.ForeseePrune(s, d.pruneOptions(), d.basis, d.work)
	if err != nil {
		return found, err
	}
	for _, name := range prune.Start.Removes {
		if len(redefined.Component(name).Charts) == 0 {
			found.Diff.Releases = append(found.Diff.Releases, diff.Release{Action: diff.Prune, Component: name})
		}
	}
	whole.Package = redefined
	whole.Steps = prune.Start.Steps
	bases, err := session.DiffSteps(s.Ctx, steps, whole, &found.Diff)
	found.Bases = append(found.Bases, bases...)
	return found, err
}

// stepPlan returns the deploy as its steps are asked about it.
func (d *Prepared) stepPlan() step.Plan {
	return step.Plan{Policy: d.opts.Policy, Steps: d.work.Plan.Start.Steps, Package: d.basis, Dropped: d.work.Plan.Definition.DroppedReleases}
}
