// Package metawatch follows the metadata of some objects in a cluster with client-go's reflector, for as long as the
// daemon runs. It holds no object itself. To the reflector it adds a check of the cluster's identity before each
// connection, lists that are never stale, and a log and a metric of the watches that fail.
package metawatch

import (
	"context"
	"errors"
	"runtime"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
)

var errOtherCluster = errors.New("the context now leads to another cluster")

// Watch says which objects to follow, and who hears of them.
type Watch struct {
	// Reach identifies the cluster. It is called again and again, as the kubeconfig may change.
	Reach    func(context.Context) (*operation.Site, error)
	Resource schema.GroupVersionResource
	// Namespace is empty for all namespaces.
	Namespace                    string
	LabelSelector, FieldSelector string
	// OnList gets all the objects whenever changes may have been missed, and OnChange each change after that.
	// The calls come one at a time. An error or a panic in either leads to another list.
	OnList   func(context.Context, *operation.Site, []metav1.ObjectMeta) error
	OnChange func(ctx context.Context, object metav1.ObjectMeta, deleted bool) error
	// CRD is set for a custom resource, whose definition need not exist.
	CRD *CRD
}

// List calls OnList once, and watches nothing.
func (w Watch) List(ctx context.Context) error {
	site, clients, err := w.connect(ctx)
	if err != nil {
		return err
	}
	list, err := clients.Metadata.Resource(w.Resource).Namespace(w.Namespace).List(ctx, w.selecting(metav1.ListOptions{}))
	if err != nil {
		return err
	}
	objects := make([]metav1.ObjectMeta, len(list.Items))
	for i, item := range list.Items {
		objects[i] = item.ObjectMeta
	}
	return w.OnList(ctx, site, objects)
}

func (w Watch) connect(ctx context.Context) (*operation.Site, *cluster.Clients, error) {
	site, err := w.Reach(ctx)
	if err != nil {
		return nil, nil, err
	}
	clients, err := site.Connect(ctx, cluster.Options{})
	return site, clients, err
}

func (w Watch) selecting(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector, options.FieldSelector = w.LabelSelector, w.FieldSelector
	return options
}

// reflect runs a reflector until it needs another list, which is no error. It calls watching each time a watch begins.
func (w Watch) reflect(ctx context.Context, watching func()) error {
	site, clients, err := w.connect(ctx)
	if err != nil {
		return err
	}
	// A reflector would pass over a handler's error, and wait out a refused connection unreported. Calling fail ends it instead.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// client-go shares a connection only for as long as some client of it is reachable, and a watch is none.
	defer func() { runtime.KeepAlive(clients) }()

	listed := clients.Metadata.Resource(w.Resource).Namespace(w.Namespace)
	resuming := false
	startWatch := func(options metav1.ListOptions) (watch.Interface, error) {
		if resuming {
			now, fresh, err := w.connect(ctx)
			if err != nil {
				return nil, err
			} else if now.ID != site.ID {
				return nil, errOtherCluster
			}
			clients = fresh
		}
		resuming = true
		return clients.Metadata.Resource(w.Resource).Namespace(w.Namespace).Watch(ctx, w.selecting(options))
	}
	source := listThenWatch{&cache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (k8sruntime.Object, error) {
			options.ResourceVersion = "" // a stale list would pass for deletions
			return listed.List(ctx, w.selecting(options))
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := startWatch(options)
			if err != nil {
				fail(err)
				return nil, err
			}
			watching()
			return stream, nil
		},
	}}
	store := handlers{ctx: ctx, watch: w, site: site, fail: fail}
	reflector := cache.NewReflectorWithOptions(source, &metav1.PartialObjectMetadata{}, store, cache.ReflectorOptions{TypeDescription: w.Resource.Resource})
	err = reflector.ListAndWatchWithContext(ctx)
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

// listThenWatch has a reflector start with a plain list. It would retry a streamed list by itself, after a pause
// that ending its context does not cut short.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// handlers is the [cache.ReflectorStore] that passes everything on to a Watch.
type handlers struct {
	ctx   context.Context
	watch Watch
	site  *operation.Site
	fail  context.CancelCauseFunc
}

func (h handlers) Replace(items []any, _ string) error {
	objects := make([]metav1.ObjectMeta, len(items))
	for i, item := range items {
		objects[i] = item.(*metav1.PartialObjectMetadata).ObjectMeta
	}
	h.failOn(h.watch.OnList(h.ctx, h.site, objects))
	return nil
}

func (h handlers) Add(item any) error    { return h.changed(item, false) }
func (h handlers) Update(item any) error { return h.changed(item, false) }
func (h handlers) Delete(item any) error { return h.changed(item, true) }
func (handlers) Resync() error           { return nil }

func (h handlers) changed(item any, deleted bool) error {
	if h.ctx.Err() == nil {
		h.failOn(h.watch.OnChange(h.ctx, item.(*metav1.PartialObjectMetadata).ObjectMeta, deleted))
	}
	return nil
}

func (h handlers) failOn(err error) {
	if err != nil {
		h.fail(err)
	}
}
