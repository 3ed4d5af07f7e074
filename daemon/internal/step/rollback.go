package step

import (
	"context"
	"fmt"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/events"
)

// rollback returns a release to an earlier revision.
type rollback struct{ onRelease }

// LostRevisionError is the fault of a rollback whose revision Helm no longer has. Its text names the revision.
type LostRevisionError struct {
	Release  events.Release
	Revision int
}

func (e LostRevisionError) Error() string {
	return fmt.Sprintf("revision %d of %s", e.Revision, e.Release)
}

func (r *rollback) Check(ctx context.Context, _ Plan) error {
	held, err := r.Helm.Holds(ctx, r.step.Release, r.step.To)
	if err == nil && !held {
		return LostRevisionError{r.step.Release, r.step.To.Number}
	}
	return err
}

func (r *rollback) Diff(ctx context.Context, plan Plan) (Change, error) {
	if r.step.Expect == r.step.To {
		return Change{}, nil
	}
	detail, err := r.Helm.DiffRollback(ctx, helm.Try{
		Step: r.step, Policy: plan.Policy, Recorded: recorded(plan.Package, r.step.Release), Undoing: true,
		FieldManager: helm.FieldManager(plan.Package.Definition.MadeByInstall()), Sibling: siblingsIn(plan.Package),
	}, plan.Detail.Masker)
	return Change{Detail: &detail}, err
}

func (r *rollback) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	return r.Helm.Rollback(t.Lifetime, r.helmTry(ctx, t))
}
