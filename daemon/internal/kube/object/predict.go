package object

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// DryRunner asks the server what a write would do, as [Client.DryRun] does.
type DryRunner interface {
	DryRun(context.Context, *Target, WriteOptions) (*unstructured.Unstructured, error)
}

// Predict returns an object that exists as writing its target would leave it. It asks the server unless
// nothing can have changed. If the server refuses, it returns [Target.PredictLocally] with the error.
func Predict(ctx context.Context, server DryRunner, t *Target, opts WriteOptions) (*unstructured.Unstructured, error) {
	local := t.PredictLocally(opts.ServerSide)
	// Where someone else has written, the server may replace whole a map that has more entries than the chart's.
	edited := slices.ContainsFunc(t.Seen.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return !fromChart(entry) && entry.Subresource == "" })
	if !edited && len(compare.Objects(t.Seen, local)) == 0 {
		return t.Seen, nil
	}
	written, err := server.DryRun(ctx, t, opts)
	if err != nil {
		return local, err
	}
	// A dry run takes over no fields, so the server has kept those that the chart has dropped since another tool applied them.
	if patch, _ := takeOverPatch(t.Seen, opts.FieldManager); patch != nil && opts.ServerSide {
		kept, _ := compare.Restrict(written.Object, compare.WithData(t.Want).Object).(Fields)
		written = compare.Predict(written, t.LastApplied(true), &unstructured.Unstructured{Object: kept})
	}
	return written, nil
}

// PredictLocally is [Predict] without the server, and so knows neither defaults nor webhooks.
func (t *Target) PredictLocally(serverSide bool) *unstructured.Unstructured {
	return compare.Predict(t.Seen, t.LastApplied(serverSide), t.Want)
}

// LastApplied returns the fields that earlier writes gave the object and that the next may take away, or nil if there were none.
// A field that an earlier write has already dropped is left to whoever has set it since, such as an autoscaler.
// On the server's side, so is any field that another manager has taken over.
func (t *Target) LastApplied(serverSide bool) *unstructured.Unstructured {
	if t.Applied == nil {
		return nil
	}
	applied := t.Applied()
	if applied.newest == nil {
		return nil
	}
	if applied.older != nil {
		applied.older = without(applied.older, othersFields(t.Seen))
	}
	last := applied.Union().DeepCopy()
	last.SetAPIVersion(t.Want.GetAPIVersion())
	last.SetNamespace(t.Namespace)
	if serverSide {
		return without(last, othersFields(t.Seen))
	}
	return last
}
