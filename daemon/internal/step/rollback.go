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
	h, err := r.Helm.Records().Read(ctx, r.step.Release)
	if err == nil && !h.Holds(r.step.To) {
		return LostRevisionError{r.step.Release, r.step.To.Number}
	}
	return err
}

func (r *rollback) Preview(ctx context.Context, plan Plan) (Preview, error) {
	if r.step.Expect == r.step.To {
		return Preview{}, nil
	}
	preview, err := plan.Forecast.Rollback(ctx, r.previewTask(plan), helm.PreviewOptions{RefusalOnly: plan.Options.RefusalOnly})
	return Preview{Release: &preview}, err
}

func (r *rollback) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	return r.Helm.Rollback(t.Lifetime, r.helmTry(ctx, t))
}
