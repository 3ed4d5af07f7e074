package step

import (
	"context"
	"slices"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// onRelease is embedded by the kinds that work on a Helm release.
type onRelease struct {
	base
	snapshot helm.Snapshot
}

// Prepare reads the release. With nobody watching, a step does not act on a
// revision that another writer has made since the plan. With the user present
// it does, since a package's own command may well have run Helm.
func (r *onRelease) Prepare(ctx context.Context, p *projector.Package) (engine.Intent, error) {
	intent, err := r.read(ctx, p)
	if err == nil && r.step.Kind == events.StepRollback && !r.step.Cleanup {
		intent.Found.Healthy = r.wasHealthy(ctx, p)
	}
	if r.step.Cleanup || p.Operation.Resumed || p.Operation.Finishes != nil {
		intent.Superseded = reconcile.ForeignRevision(p.Operation, r.step.Release, r.step.Expect, intent.Found.Latest, r.snapshot.Writer)
	}
	return intent, err
}

func (r *onRelease) read(ctx context.Context, p *projector.Package) (_ engine.Intent, err error) {
	r.snapshot, err = r.Helm.Read(ctx, p.Operation.Kind, r.step)
	return engine.Intent{Found: r.snapshot.Found}, err
}

// wasHealthy reports whether the deployed revision, which the step is about to replace,
// has been seen healthy. If nobody waited for it, now is the last chance to look.
func (r *onRelease) wasHealthy(ctx context.Context, p *projector.Package) bool {
	known := r.snapshot.Found.Deployed.Exists() && slices.Contains(p.SeenHealthy(r.step.Release), r.snapshot.DeployedContent)
	return known || r.Helm.IsHealthy(ctx, &r.snapshot)
}

// Resolve goes by what Helm's storage holds.
func (r *onRelease) Resolve(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	r.snapshot = helm.Snapshot{Found: t.Package.Operation.Step(r.step.ID).Found}
	return r.Helm.Resolve(ctx, r.helmTry(ctx, t))
}

// helmTry describes a try that stops when ctx ends.
func (r *onRelease) helmTry(ctx context.Context, t *engine.Try) helm.Try {
	op := t.Package.Operation
	task := r.task(r.step, op.Kind, op.Policy, t.Package)
	task.Originals = r.Exec.originals()
	return helm.Try{
		Task: task, Operation: op.ID, Snapshot: r.snapshot, Stop: ctx,
		Needed:    func(content string) []int { return t.Package.RevisionsNeeded(r.step.Release, content) },
		DigestKey: func() (home.DigestKey, error) { return r.Home.DigestKey(t.Lifetime) },
		Record:    t.Record, Note: t.Note, SaveOriginals: r.Exec.addOriginals, Proceed: t.Proceed,
		Waiting: t.Waiting, Warn: r.Warn, Notice: r.Notice, Diagnoser: r.diagnoser(t),
	}
}

// previewTask describes the step of an operation that has not started.
func (r *onRelease) previewTask(plan Plan) change.Task {
	task := r.task(r.step, plan.Kind, plan.Policy, plan.Package)
	if plan.Kind == events.Deploy {
		task.Sibling = siblingsIn(plan.Package, func(chart *events.Chart) bool { return slices.Contains(plan.Dropped, chart.Release) })
	}
	return task
}

// task describes a step on one of a package's releases.
func (e *Env) task(planned events.Step, kind events.OperationKind, policy events.Policy, p *projector.Package) change.Task {
	options := spec.OptionsOnRecord(p.Definition)
	if chart, found := e.chart(planned.Release); found {
		options = chart.Options
	}
	return change.Task{
		Operation: kind, Step: planned, Policy: policy.For(planned), Options: options,
		Sensitive: e.Sensitive,
		Recorded:  recorded(p, planned.Release), Sibling: siblingsIn(p, func(chart *events.Chart) bool { return chart.Dropped }),
	}
}

// chart returns a release's chart, with the package's own options laid over its own, if a deploy applies one.
func (e *Env) chart(release events.Release) (_ spec.Chart, found bool) {
	source := e.Deploy.Source
	if source == nil {
		return spec.Chart{}, false
	}
	e.indexing.Do(func() {
		e.charts = map[events.Release]spec.Chart{}
		for _, chart := range source.Selected() {
			chart.Options.TakeOwnership = chart.Options.TakeOwnership || source.TakeOwnership
			chart.Options.ResetValues = chart.Options.ResetValues || source.ResetValues
			e.charts[chart.Release] = chart
		}
	})
	chart, found := e.charts[release]
	return chart, found
}

// siblingsIn returns a [change.Task.Sibling] that goes by a package's record.
func siblingsIn(p *projector.Package, isDropped func(*events.Chart) bool) func(events.Release) (onRecord, dropped bool) {
	return func(release events.Release) (onRecord, dropped bool) {
		_, chart := p.Chart(release)
		if chart == nil {
			left := len(p.DataKeptOf(release)) > 0
			return left, left
		}
		return true, isDropped(chart)
	}
}

func recorded(p *projector.Package, release events.Release) change.Recorded {
	r := change.Recorded{KeptData: p.DataKeptOf(release)}
	if _, chart := p.Chart(release); chart != nil {
		r.Objects, r.Adopted = chart.Objects, chart.Adopted
	}
	return r
}
