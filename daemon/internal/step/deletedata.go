package step

import (
	"context"
	"slices"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// deleteData deletes the stored data that a release is done with, or that stayed when it was uninstalled.
type deleteData struct{ onRelease }

func (d *deleteData) Diff(ctx context.Context, plan Plan) (Change, error) {
	if slices.ContainsFunc(plan.Steps, func(s events.Step) bool {
		return d.follows(s, events.StepApply, events.StepRollback, events.StepUninstall)
	}) {
		return Change{}, nil // that step's diff names the data
	}
	try := helm.Try{Step: d.step, Policy: plan.Policy, Recorded: recorded(plan.Package, d.step.Release), Warn: d.Warn}
	if plan.Detail == nil {
		data, err := d.Helm.DataOfUninstall(ctx, try)
		return Change{Action: "prune", Why: "it was uninstalled, and left stored data", Data: data}, err
	}
	detail, err := d.Helm.DiffPrune(ctx, try)
	return Change{Detail: &detail}, err
}

// Prepare minds no other writer, as the step leaves alone a release that has come back.
func (d *deleteData) Prepare(ctx context.Context, _ *projector.Package) (engine.Intent, error) {
	return d.read(ctx)
}

func (d *deleteData) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	if slices.ContainsFunc(t.Package.Operation.Steps, func(s projector.StepState) bool { return d.follows(s.Step, events.StepApply, events.StepRollback) }) {
		return d.Helm.DeleteUnusedData(t.Lifetime, d.helmTry(ctx, t))
	}
	return d.Helm.DeleteKeptData(t.Lifetime, d.helmTry(ctx, t))
}

// follows reports whether another step is of one of some kinds, and works on the same release.
func (d *deleteData) follows(other events.Step, kinds ...events.StepKind) bool {
	return other.Release == d.step.Release && slices.Contains(kinds, other.Kind)
}

// DataOfUninstall says what a step that uninstalls a release, or that deletes what one has left, would do to stored data.
func (e *Env) DataOfUninstall(ctx context.Context, p *projector.Package, policy events.Policy, planned events.Step) (helm.DataReport, error) {
	data, err := e.Helm.DataOfUninstall(ctx, helm.Try{Step: planned, Policy: policy, Recorded: recorded(p, planned.Release), Warn: e.Warn})
	if err != nil || len(data.Kept)+len(data.Deleted) == 0 {
		return data, err
	}
	if sharers, err := e.State.Sharers(ctx); err != nil || sharers[planned.Release] != "" {
		return helm.DataReport{}, err
	}
	return data, nil
}
