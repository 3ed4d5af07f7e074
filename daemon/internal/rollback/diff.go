package rollback

import (
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/events"
)

// announce tells the caller where a rollback leads. If the caller is to consent, it
// also says what the rollback changes, and asks about the steps that change something.
func announce(s *session.Session, opts Options, r *prepared) (err error) {
	changes := r.generations(s.Key)
	if opts.Confirm != nil {
		if changes, err = r.diff(s); err != nil {
			return err
		}
	}
	if opts.Returning != nil {
		opts.Returning(changes)
	}
	plan := r.work.Plan
	plan.Start.Steps = slices.DeleteFunc(slices.Clone(plan.Start.Steps), func(planned events.Step) bool {
		return planned.Kind == events.StepRollback && !slices.ContainsFunc(changes.Releases, func(release diff.Release) bool {
			return release.Release == planned.Release && release.Action != diff.Leave
		})
	})
	return opts.Ask(plan)
}

// generations returns a diff that only names the generations.
func (r *prepared) generations(key events.Key) diff.Package {
	p, to := r.from, r.to
	return diff.Package{
		Name: key.Package, Override: key.Override, Only: to.Only, Releases: []diff.Release{},
		From: &diff.Generation{Number: p.Generation, Version: p.Definition.Version, Phase: p.Phase, Time: p.Changed, Sensitive: p.Definition.HasSensitiveVariables()},
		To: &diff.Generation{
			Number: to.Number, Version: to.Definition.Version, Phase: events.PhaseReady, Time: to.Time, By: to.By, Sensitive: to.Definition.HasSensitiveVariables(),
		},
	}
}

// diff says what a rollback removes, which commands it runs, and how the releases that stay change.
func (r *prepared) diff(s *session.Session) (diff.Package, error) {
	// One release may repeat another's secret.
	steps := r.work.Steps
	steps.LearnState(s.Ctx, r.from)
	for _, release := range r.from.Releases() {
		if err := steps.Helm.LearnSecrets(s.Ctx, release); err != nil {
			return diff.Package{}, err
		}
	}

	start := r.work.Plan.Start
	all := r.generations(s.Key)
	previews, err := steps.Preview(s.Ctx, step.Plan{Kind: events.Rollback, Policy: start.Policy, Steps: start.Steps, Package: r.from})
	if err != nil {
		return diff.Package{}, err
	}
	step.AddToDiff(&all, previews)
	for i, release := range all.Releases {
		if release.Action == diff.Prune {
			all.Releases[i].Action = diff.Remove
		}
	}
	for _, name := range start.Removes {
		if len(r.from.Component(name).Charts) == 0 {
			all.Releases = append(all.Releases, diff.Release{Action: diff.Remove, Component: name})
		}
	}
	return all, nil
}
