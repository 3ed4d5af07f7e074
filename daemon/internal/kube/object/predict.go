package object

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
)

// DryRunner asks the server what a write would do, as [Client.DryRun] does.
type DryRunner interface {
	DryRun(context.Context, *Target, WriteOptions) (*unstructured.Unstructured, error)
}

// Predict returns an object that exists as writing its target would leave it, given the target's plan. It asks the
// server unless nothing can have changed. If the server refuses, it returns the plan's prediction with the error.
func Predict(ctx context.Context, server DryRunner, t *Target, plan *merge.Plan, opts WriteOptions) (*unstructured.Unstructured, error) {
	// Where someone else has written, the server may replace whole a map that has more entries than the chart's.
	if !plan.Changes && !plan.Editors().Any() {
		return t.Seen, nil
	}
	written, err := server.DryRun(ctx, t, opts)
	if err != nil {
		return plan.Predicted, err
	}
	// A dry run takes over no fields, so an apply has kept those that the chart has dropped since another tool applied them.
	if patch, _ := merge.TakeOverPatch(t.Seen, opts.FieldManager); patch != nil && opts.ServerSide && !plan.NeedsPatch {
		kept, _ := compare.Restrict(written.Object, plan.Want.Object).(Fields)
		written = compare.Predict(written, plan.Droppable, &unstructured.Unstructured{Object: kept})
	}
	return written, nil
}

// Plan works out what a write by one of the two methods would do to a target's object, which must exist.
func (t *Target) Plan(serverSide bool) *merge.Plan {
	request := merge.Request{Live: t.Seen, Want: t.Want, ServerSide: serverSide, Restore: t.Restore, Undo: t.Undo, Scaling: t.Scaling, KeepsKey: t.KeepsKey}
	if t.Applied != nil {
		request.Applied = t.Applied()
	}
	return merge.New(request)
}
