package operation

import (
	"context"
	"fmt"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/internal/plan"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// DiffOptions shape [Runner.Diff].
type DiffOptions struct {
	// Prune is as for [Runner.Deploy].
	Prune bool
	// PathsOnly leaves out the values of fields.
	PathsOnly bool
	// Save, if set, is given the content of a [SavedPlan].
	Save func(content []byte) error
}

// Diff says what [Runner.Deploy] would change in each object, with secrets masked.
// It writes nothing, to the cluster or to the ledger.
func (r *Runner) Diff(ctx context.Context, req Request, pkg *spec.Package, opts DiffOptions) (diff.Package, error) {
	req = req.withDefaults(pkg)
	s, err := r.newSession(ctx, req.Site, req.Key)
	if err != nil {
		return diff.Package{}, err
	}
	defer s.end(nil)
	if err := s.check(req, pkg); err != nil {
		return diff.Package{}, err
	}
	p, err := s.store.Preview(s.ctx, s.actor())
	if err != nil {
		return diff.Package{}, err
	}
	found, err := s.diff(req, p, pkg, opts)
	if err == nil && opts.Save != nil {
		err = s.savePlan(found, req, pkg, opts)
	}
	return found.Package, err
}

// deployDiff is the diff of a deploy, and what each release's part rests on.
type deployDiff struct {
	diff.Package
	bases []plan.Basis
}

// diff is for a session that has checked the package. It changes p.
func (s *session) diff(req Request, p *projector.Package, pkg *spec.Package, opts DiffOptions) (found deployDiff, err error) {
	found.Package = diff.Package{Name: s.key.Package, Override: s.key.Override, Releases: []diff.Release{}}
	if pkg, err = s.withInputs(p, pkg); err != nil {
		return found, err
	}
	deploy, err := reconcile.Deploy(p, pkg, req.Policy)
	if err != nil {
		return found, err
	}
	masker := compare.Masker{Redactor: s.steps.Redactor, PathsOnly: opts.PathsOnly}
	whole := step.Plan{
		Policy: req.Policy, Steps: deploy.Start.Steps, Package: p, Dropped: deploy.Definition.DroppedReleases,
		Detail: &step.Detail{Masker: masker, RenderTwice: opts.Save != nil},
	}
	if err := found.addSteps(s, whole); err != nil {
		return found, err
	}
	if !opts.Prune {
		for _, dropped := range droppedChanges(p, pkg, false) {
			found.Releases = append(found.Releases, diff.Release{Action: diff.Leave, Component: dropped.Component, Release: dropped.Release, Why: dropped.Why})
		}
		return found, nil
	}

	if err := s.checkPrune(req, p, deploy); err != nil {
		return found, err
	}
	if p, err = s.redefined(p, deploy); err != nil {
		return found, err
	}
	whole.Package = p
	prune, err := reconcile.Prune(p, reconcile.Finalizing{Policy: req.Policy})
	if err != nil {
		return found, err
	}
	whole.Steps = prune.Start.Steps
	for _, name := range prune.Start.Removes {
		if len(p.Component(name).Charts) == 0 {
			found.Releases = append(found.Releases, diff.Release{Action: diff.Prune, Component: name})
		}
	}
	return found, found.addSteps(s, whole)
}

func (d *deployDiff) addSteps(s *session, whole step.Plan) error {
	for _, planned := range whole.Steps {
		if planned.Action != nil && !planned.Cleanup {
			d.Commands = append(d.Commands, diff.Command{Step: planned.ID, Title: s.steps.Redactor.Command(planned.Action.Title())})
		}
		change, err := s.steps.New(planned).Diff(s.ctx, whole)
		if err != nil {
			return err
		}
		d.Pushes = append(d.Pushes, change.Pushes...)
		if change.Detail != nil {
			change.Detail.Component = planned.Component
			d.Releases, d.bases = append(d.Releases, change.Detail.Release), append(d.bases, change.Detail.Basis)
		}
	}
	return nil
}

// DiffRevisions adds the values of the fields, from Helm's records, to a comparison of two generations.
// A release of which Helm no longer has both revisions stays as it is, with a warning.
func (r *Runner) DiffRevisions(ctx context.Context, site *Site, key events.Key, generations *diff.Package) error {
	s, err := r.newSession(ctx, site, key)
	if err != nil {
		return err
	}
	defer s.end(nil)
	s.helm.Style.Sensitive = generations.From.Sensitive || generations.To.Sensitive
	if len(generations.Releases) > 0 {
		_, _ = s.steps.Zarf(s.ctx) // for the redactor, if the user may read it
	}
	masker := compare.Masker{Redactor: s.steps.Redactor}
	revisionOf := func(content *events.Content) events.Revision {
		if content == nil {
			return events.Revision{}
		}
		return content.Revision
	}
	// One release may repeat another's secret.
	for _, release := range generations.Releases {
		if err := s.helm.LearnSecrets(s.ctx, release.Release); err != nil {
			return err
		}
	}
	for i := range generations.Releases {
		release := &generations.Releases[i]
		if release.Action == diff.Leave {
			continue
		}
		lost, err := s.helm.DiffRevisions(s.ctx, release, revisionOf(release.Before), revisionOf(release.After), masker)
		if err != nil {
			return fmt.Errorf("release %s: %w", release.Release, err)
		}
		if lost != "" {
			release.Warnings = append(release.Warnings, lost+", so this is only what the ledger has")
		}
	}
	return nil
}
