package helm

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Forecast previews the steps of an operation and of the prune that follows it, in their order, and changes nothing.
// Each step sees the objects that those before it would create and delete, and the kinds that they would define.
type Forecast struct {
	client  *Client
	cluster *futureCluster
	// foreseen holds the kinds whose CRDs would be made or changed, and apis what those add to the capabilities.
	foreseen map[schema.GroupKind]bool
	apis     []string
	// namespaces holds those that have been looked for.
	namespaces map[string]bool
}

// NewForecast starts the preview of an operation.
func (c *Client) NewForecast() *Forecast {
	future := &futureCluster{
		Client: c.reader(), objects: map[events.Object]*unstructured.Unstructured{},
		changed: object.Set{}, undefined: map[schema.GroupKind]bool{}, resources: map[schema.GroupKind]schema.GroupResource{},
	}
	return &Forecast{client: c, cluster: future, foreseen: map[schema.GroupKind]bool{}, namespaces: map[string]bool{}}
}

// foresee notes the CRDs that some writes would make or change, and reports whether there are any.
func (f *Forecast) foresee(writes []*change.Write) (found bool) {
	for _, w := range writes {
		if object.IsCRD(w.Object) && (w.Seen == nil || !object.SameDefinition(w.Want, w.Seen)) {
			f.foreseen[object.DefinedKind(w.Want)] = true
			f.apis = append(f.apis, object.ServedAPIs(w.Want)...)
			found = true
		}
	}
	return found
}

// newNamespaces lists those of some namespaces that the step would be the first to create.
func (f *Forecast) newNamespaces(ctx context.Context, namespaces []*corev1.Namespace) (added []diff.Object, _ error) {
	for _, namespace := range namespaces {
		if f.namespaces[namespace.Name] {
			continue
		}
		f.namespaces[namespace.Name] = true
		switch live, err := f.cluster.Find(ctx, events.Object{Kind: "Namespace", Name: namespace.Name}); {
		case apierrors.IsForbidden(err):
		case err != nil:
			return nil, err
		case live.Seen == nil:
			f.cluster.noteChanged(live.Object)
			added = append(added, diff.Object{Action: diff.Add, Object: live.Object})
		}
	}
	return added, nil
}

// futureCluster is the cluster as it would be after some changes: with the objects that they create, and without those that they delete.
type futureCluster struct {
	*object.Client
	// objects holds both. One that is deleted is nil.
	objects map[events.Object]*unstructured.Unstructured
	// changed holds those, and the objects that are updated.
	changed object.Set
	// undefined holds the kinds whose CRDs are deleted.
	undefined map[schema.GroupKind]bool
	// resources holds the resource of each kind in changed.
	resources map[schema.GroupKind]schema.GroupResource
}

// apply supposes that a change has been carried out.
func (f *futureCluster) apply(c *change.Change) {
	if c.IsEmpty() {
		return
	}
	for _, w := range c.Writes {
		if w.Action == change.Create {
			f.set(w.Object, w.Want)
		}
	}
	for _, w := range slices.Concat(c.CRDs, c.Writes) {
		if w.Action != change.Leave {
			f.noteChanged(w.Object)
		}
	}
	for _, due := range c.Hooks.Due() {
		f.noteChanged(due.Object)
	}
	for _, l := range c.Leftovers.Objects {
		if l.Action != change.Delete || l.Postponed {
			continue
		}
		f.set(l.Object, nil)
		if object.IsCRD(l.Object) {
			f.undefined[object.DefinedKind(l.Seen)] = true
		}
	}
}

func (f *futureCluster) set(o events.Object, future *unstructured.Unstructured) {
	f.objects[o] = future
	f.noteChanged(o)
}

func (f *futureCluster) noteChanged(o events.Object) {
	f.changed[o] = true
	if _, known := f.resources[object.KindOf(o)]; known {
		return
	}
	if mapping, _ := f.Mapping(object.KindOf(o)); mapping != nil { // the object has just been looked for
		f.resources[object.KindOf(o)] = mapping.Resource.GroupResource()
	}
}

// changedAmong names the objects that some lookups have found as they are now, and not as they would be.
func (f *futureCluster) changedAmong(queries []render.Query) (names []string) {
	if len(queries) == 0 {
		return nil
	}
	for o := range f.changed {
		if slices.ContainsFunc(queries, func(q render.Query) bool { return q.Covers(f.resources[object.KindOf(o)], o) }) {
			names = append(names, o.String())
		}
	}
	slices.Sort(names)
	return names
}

func (f *futureCluster) Target(want *unstructured.Unstructured, namespace string) (*object.Target, error) {
	if f.undefined[want.GroupVersionKind().GroupKind()] {
		return nil, fmt.Errorf("an earlier step deletes the CRD of %s", want.GetKind())
	}
	return f.Client.Target(want, namespace)
}

func (f *futureCluster) Find(ctx context.Context, o events.Object) (health.Subject, error) {
	if future, changed := f.objects[f.Name(o)]; changed {
		return health.Subject{Object: f.Name(o), Seen: future.DeepCopy()}, nil
	}
	return f.Client.Find(ctx, o)
}

func (f *futureCluster) ListMany(ctx context.Context, objects []events.Object, selector string) object.Listing {
	return f.Client.ListMany(ctx, slices.DeleteFunc(slices.Clone(objects), func(o events.Object) bool { return f.changed[o] }), selector)
}

func (f *futureCluster) Read(ctx context.Context, t *object.Target) error {
	if future, changed := f.objects[t.Object]; changed {
		t.Seen = future.DeepCopy()
		return nil
	}
	return f.Client.Read(ctx, t)
}

// ListMetadata is how a change finds claims, and the resources of a CRD.
func (f *futureCluster) ListMetadata(ctx context.Context, resource schema.GroupVersionResource, namespace string) ([]metav1.PartialObjectMetadata, error) {
	items, err := f.Client.ListMetadata(ctx, resource, namespace)
	if err != nil {
		return nil, err
	}
	for o, future := range f.objects {
		if f.resources[object.KindOf(o)] != resource.GroupResource() {
			continue
		}
		items = slices.DeleteFunc(items, func(item metav1.PartialObjectMetadata) bool {
			return item.Namespace == o.Namespace && item.Name == o.Name
		})
		// A claim that is yet to be made holds no data.
		if future != nil && !data.IsStore(o) && (namespace == metav1.NamespaceAll || namespace == o.Namespace) {
			items = append(items, *meta.AsPartialObjectMetadata(future))
		}
	}
	return items, nil
}
