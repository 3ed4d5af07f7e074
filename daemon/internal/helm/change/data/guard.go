package data

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Cluster is what a guard reads. [object.Client] describes the methods.
type Cluster interface {
	Mapping(schema.GroupKind) (*meta.RESTMapping, error)
	Find(context.Context, events.Object) (health.Subject, error)
	List(ctx context.Context, resource schema.GroupVersionResource, namespace string) ([]unstructured.Unstructured, error)
	ListMetadata(ctx context.Context, resource schema.GroupVersionResource, namespace string) ([]metav1.PartialObjectMetadata, error)
	FindMetadata(context.Context, schema.GroupVersionResource, events.Object) (*metav1.PartialObjectMetadata, error)
}

// Guard weighs the objects that one release is done with. Its functions are called only if there is data at stake.
type Guard struct {
	Cluster Cluster
	Release events.Release
	// Consent is set if the user lets stored data go.
	Consent bool
	// Own returns the objects that the release has or had, and Former the workloads of all its revisions that hold claims.
	Own    func() object.Set
	Former func(context.Context) ([]Workload, error)
	// Remaining returns the objects and the workloads that the release is left with.
	Remaining func() (object.Set, []Workload)
	// UninstalledLater lists the other releases that the operation has yet to uninstall.
	UninstalledLater func() []events.Release
	// PreviewOf, in a preview, names the package. The workloads of its other releases may have changed by the time of the deletion.
	PreviewOf string
	// Planned, in a preview, returns the workloads that the deploy's other charts have rendered.
	Planned func() []Workload
}

// Weigh says what deleting each of some live objects would do to stored data.
func (g Guard) Weigh(ctx context.Context, objects ...*unstructured.Unstructured) ([]Item, error) {
	var names []events.Object
	for _, live := range objects {
		if live.GetDeletionTimestamp() == nil {
			names = append(names, object.NameOf(live))
		}
	}
	around, err := findStores(ctx, g.Cluster, names)
	if err != nil {
		return nil, err
	}
	items := make([]Item, len(objects))
	for i, live := range objects {
		items[i] = Item{object.NameOf(live), judge(live, around, g.Consent)}
	}
	return items, g.keepMounted(ctx, items)
}

// Suspects returns those of some objects that have to be read to tell whether they hold stored data or belong with it.
func (g Guard) Suspects(ctx context.Context, objects []events.Object, kept object.Set) ([]events.Object, error) {
	around, err := findStores(ctx, g.Cluster, objects)
	var former []Workload
	if err == nil && slices.ContainsFunc(objects, object.IsSecret) {
		former, err = g.Former(ctx)
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o events.Object) bool {
		withData := object.IsSecret(o) && (kept[o] || len(readersOf(o, former)) > 0)
		return !withData && !around.mayGoWith(o)
	}), err
}
