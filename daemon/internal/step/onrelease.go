package step

import (
	"context"
	"slices"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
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
	intent, err := r.read(ctx)
	if err == nil && r.step.Kind == events.StepRollback && !r.step.Cleanup {
		intent.Found.Healthy = r.wasHealthy(ctx, p)
	}
	if r.step.Cleanup || p.Operation.Resumed {
		intent.Superseded = reconcile.ForeignRevision(p.Operation, r.step.Release, r.step.Expect, intent.Found.Latest, r.snapshot.Writer)
	}
	return intent, err
}

func (r *onRelease) read(ctx context.Context) (_ engine.Intent, err error) {
	r.snapshot, err = r.Helm.Read(ctx, r.step.Release)
	return engine.Intent{Found: r.snapshot.Found}, err
}

// wasHealthy reports whether the deployed revision, which the step is about to replace,
// has been seen healthy. If nobody waited for it, now is the last chance to look.
func (r *onRelease) wasHealthy(ctx context.Context, p *projector.Package) bool {
	known := r.snapshot.Found.Deployed.Exists() && slices.Contains(p.SeenHealthy(r.step.Release), r.snapshot.DeployedContent)
	return known || r.Helm.IsHealthy(ctx, r.step.Release, r.snapshot)
}

// Resolve goes by what Helm's storage holds.
func (r *onRelease) Resolve(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	r.snapshot = helm.Snapshot{Found: t.Package.Operation.Step(r.step.ID).Found}
	return r.Helm.Resolve(ctx, r.helmTry(ctx, t))
}

// helmTry describes a try that stops when ctx ends.
func (r *onRelease) helmTry(ctx context.Context, t *engine.Try) helm.Try {
	op := t.Package.Operation
	return helm.Try{
		Operation: op.ID, Step: r.step, Snapshot: r.snapshot, Recorded: recorded(t.Package, r.step.Release),
		Policy: op.Policy, FieldManager: helm.FieldManager(t.Package.Definition.MadeByInstall()), Sibling: siblingsIn(t.Package),
		Needed:  func(content string) []int { return t.Package.RevisionsNeeded(r.step.Release, content) },
		Undoing: r.step.Cleanup || op.Kind == events.Rollback || op.Kind == events.Repair,
		Pruning: op.Kind == events.Prune, Removing: op.Kind == events.Remove,
		Originals: r.Exec.originals(), SaveOriginals: r.Exec.addOriginals,
		DigestKey: func() (home.DigestKey, error) { return r.Home.DigestKey(t.Lifetime) },
		Stop:      ctx, Record: t.Record, Proceed: t.Proceed, Waiting: t.Waiting, Warn: r.Warn, Notice: r.Notice, Diagnoser: r.diagnoser(t),
	}
}

// siblingsIn returns a [helm.Try.Sibling] that goes by a package's record.
func siblingsIn(p *projector.Package) func(events.Release) (onRecord, dropped bool) {
	return func(release events.Release) (onRecord, dropped bool) {
		_, chart := p.Chart(release)
		if chart == nil {
			left := len(p.DataKeptOf(release)) > 0
			return left, left
		}
		return true, chart.Dropped
	}
}

func recorded(p *projector.Package, release events.Release) helm.Recorded {
	r := helm.Recorded{KeptData: p.DataKeptOf(release)}
	if _, chart := p.Chart(release); chart != nil {
		r.Objects, r.Adopted = chart.Objects, chart.Adopted
	}
	return r
}
