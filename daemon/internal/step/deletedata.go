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

func (d *deleteData) Preview(ctx context.Context, plan Plan) (Preview, error) {
	if slices.ContainsFunc(plan.Steps, func(s events.Step) bool {
		return d.follows(s, events.StepApply, events.StepRollback, events.StepUninstall)
	}) {
		return Preview{}, nil // that step's preview names the data
	}
	preview, err := plan.Forecast.Uninstall(ctx, d.previewTask(plan))
	return Preview{Release: &preview}, err
}

// Prepare minds no other writer, as the step leaves alone a release that has come back.
func (d *deleteData) Prepare(ctx context.Context, p *projector.Package) (engine.Intent, error) {
	return d.read(ctx, p)
}

func (d *deleteData) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	if slices.ContainsFunc(t.Package.Operation.Steps, func(s *projector.StepState) bool { return d.follows(s.Step, events.StepApply, events.StepRollback) }) {
		return d.Helm.DeleteUnusedData(t.Lifetime, d.helmTry(ctx, t))
	}
	return d.Helm.DeleteKeptData(t.Lifetime, d.helmTry(ctx, t))
}

// follows reports whether another step is of one of some kinds, and works on the same release.
func (d *deleteData) follows(other events.Step, kinds ...events.StepKind) bool {
	return other.Release == d.step.Release && slices.Contains(kinds, other.Kind)
}

// DataLostByRemoval names the stored data that one step of a package's removal would delete.
func (e *Env) DataLostByRemoval(ctx context.Context, p *projector.Package, planned events.Step, ahead helm.Histories) ([]string, error) {
	found, err := e.Helm.DataOfUninstall(ctx, e.task(planned, events.Remove, events.Policy{}, p), ahead)
	if err != nil || len(found.Deleted) == 0 {
		return nil, err
	}
	if sharers, err := e.State.Sharers(ctx); err != nil || sharers[planned.Release] != "" {
		return nil, err
	}
	return found.Deleted, nil
}
