package deploy

import (
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/removal"
	"github.com/decklog/decklog/daemon/internal/savedplan"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/events"
)

// Diff says what the deploy would change in each object, with secrets masked. If save is not nil, it is given a saved plan.
func (d *Prepared) Diff(s *session.Session, pathsOnly bool, save func([]byte) error) (diff.Package, error) {
	if err := d.foresee(s); err != nil {
		return diff.Package{}, err
	}
	found, err := d.compare(s, step.PreviewOptions{PathsOnly: pathsOnly, RenderTwice: save != nil})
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
func (d *Prepared) compare(s *session.Session, opts step.PreviewOptions) (found savedplan.Deploy, _ error) {
	found = savedplan.Deploy{Source: d.source, Policy: d.opts.Policy, Connected: d.opts.Connected, Prune: d.opts.Prune}
	found.Diff = diff.Package{Name: s.Key.Package, Override: s.Key.Override, Releases: []diff.Release{}}
	deploy, prune, err := d.preview(s, opts)
	if err != nil {
		return found, err
	}
	step.AddToDiff(&found.Diff, deploy)
	for _, left := range droppedFrom(d.basis, d.source, d.opts.Prune) {
		if !d.opts.Prune {
			found.Diff.Releases = append(found.Diff.Releases, diff.Release{Action: diff.Leave, Component: left.Component, Release: left.Release, Why: left.Why})
		} else if left.Release == (events.Release{}) {
			found.Diff.Releases = append(found.Diff.Releases, diff.Release{Action: diff.Prune, Component: left.Component})
		}
	}
	step.AddToDiff(&found.Diff, prune)
	for _, preview := range slices.Concat(deploy, prune) {
		if preview.Release != nil {
			found.Bases = append(found.Bases, preview.Release.Basis)
		}
	}
	return found, nil
}

// preview says what the steps of the deploy would do, and those of the prune that follows it.
func (d *Prepared) preview(s *session.Session, opts step.PreviewOptions) (deploy, prune []step.Preview, err error) {
	planned, forecast := d.work.Plan, s.Helm.NewForecast()
	deploy, err = d.work.Steps.Preview(s.Ctx, step.Plan{
		Kind: events.Deploy, Policy: d.opts.Policy, Steps: planned.Start.Steps, Package: d.basis, Dropped: planned.Definition.DroppedReleases,
		Options: opts, Forecast: forecast,
	})
	if err != nil || !d.opts.Prune {
		return deploy, nil, err
	}
	redefined, planned, err := removal.ForeseePrune(s, d.pruneOptions(), d.basis, d.work)
	if err == nil {
		prune, err = d.work.Steps.Preview(s.Ctx, step.Plan{
			Kind: events.Prune, Policy: d.opts.Policy, Steps: planned.Start.Steps, Package: redefined, Options: opts, Forecast: forecast,
		})
	}
	return deploy, prune, err
}
