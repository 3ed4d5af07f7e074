package step

import (
	"context"
	"fmt"
	"sync"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/savedplan/pins"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// uninstall deletes a release's objects, unless another package lists the release too.
type uninstall struct{ onRelease }

func (u *uninstall) Preview(ctx context.Context, plan Plan) (Preview, error) {
	sharers, err := u.State.Sharers(ctx)
	if other := sharers[u.step.Release]; err != nil || other != "" {
		return Preview{Release: &helm.Preview{
			Diff:  diff.Release{Action: diff.Leave, Release: u.step.Release, Why: sharedWith(other)},
			Basis: pins.Basis{Release: u.step.Release, Action: diff.Leave},
		}}, err
	}
	task := u.previewTask(plan)
	task.Following = sync.OnceValue(func() map[events.Release]change.Recorded { return u.following(plan.Package, plan.Steps, sharers) })
	preview, err := plan.Forecast.Uninstall(ctx, task)
	return Preview{Release: &preview}, err
}

func (u *uninstall) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	release := u.step.Release
	sharers, err := u.State.Sharers(t.Lifetime)
	if err != nil { // nothing has been touched, so the outcome is known
		return u.outcome(events.ReasonChartFailed, fmt.Errorf("cannot tell whether another package lists release %s: %w", release, err)), nil
	}
	if other := sharers[release]; other != "" {
		why := sharedWith(other)
		return events.StepFinished{
			StepRef: u.step.StepRef, Outcome: events.Skipped, Message: why, Kept: []string{fmt.Sprintf("release %s (%s)", release, why)},
		}, nil
	}

	try := u.helmTry(ctx, t)
	p := t.Package
	try.Task.Following = sync.OnceValue(func() map[events.Release]change.Recorded {
		var remaining []events.Step
		for _, step := range p.Operation.Steps {
			if !step.Done() {
				remaining = append(remaining, step.Step)
			}
		}
		return u.following(p, remaining, sharers)
	})
	return u.Helm.Uninstall(t.Lifetime, try)
}

func sharedWith(other string) string { return "package " + other + " lists it too" }

// following returns what is on record of the other releases that some steps will uninstall.
func (u *uninstall) following(p *projector.Package, steps []events.Step, sharers map[events.Release]string) map[events.Release]change.Recorded {
	later := map[events.Release]bool{}
	for _, step := range steps {
		if step.Kind == events.StepUninstall && step.ID != u.step.ID && sharers[step.Release] == "" {
			later[step.Release] = true
		}
	}
	following := make(map[events.Release]change.Recorded, len(later))
	for _, chart := range p.Charts() {
		if later[chart.Release] {
			following[chart.Release] = recorded(p, chart.Release)
		}
	}
	return following
}
