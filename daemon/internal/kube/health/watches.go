package health

import (
	"cmp"
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Watches lets the waits of one operation share a watch for each kind in each namespace.
type Watches struct {
	ctx    context.Context
	client dynamic.Interface

	mu          sync.Mutex
	objects     caches[*unstructured.Unstructured]
	replicaSets caches[*workload]
	pods        caches[*corev1.Pod]
	claims      caches[*corev1.PersistentVolumeClaim]
	events      caches[*corev1.Event]
}

// NewWatches returns watches that start when a wait needs them, and end with ctx.
func NewWatches(ctx context.Context, client dynamic.Interface) *Watches {
	return &Watches{
		ctx: ctx, client: client,
		objects: caches[*unstructured.Unstructured]{}, replicaSets: caches[*workload]{}, pods: caches[*corev1.Pod]{},
		claims: caches[*corev1.PersistentVolumeClaim]{}, events: caches[*corev1.Event]{},
	}
}

type caches[T metav1.Object] map[cacheKey]*cache[T]

type cacheKey struct {
	apiVersion, group, kind  string
	namespace, fieldSelector string
	// private is the reader of a cache that no other may share.
	private *reader
}

// reader is one wait's use of the watches. It is for one goroutine.
type reader struct {
	*Watches
	// changed receives a signal after each change to a cache that it has read.
	changed chan struct{}
	// loading is set by a read of a cache whose first list has had no answer yet.
	loading bool
	leave   []func()
	// crash is the panic of a cache that it has read. The mutex guards it.
	crash error
}

func (w *Watches) newReader() *reader { return &reader{Watches: w, changed: make(chan struct{}, 1)} }

func (r *reader) wake() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// crashed returns the panic that has ended one of the reader's watches, if any has.
func (r *reader) crashed() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.crash
}

// close ends the reader's private watches, and those that have failed. The others stay for the next wait.
func (r *reader) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, leave := range r.leave {
		leave()
	}
}

// open returns the cache of a key, which it starts if there is none, and has it wake the reader.
func (all caches[T]) open(r *reader, key cacheKey, from source[T]) *cache[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := all[key]
	if c == nil {
		ctx, stop := context.WithCancel(r.ctx)
		from.fieldSelector = key.fieldSelector
		c = &cache[T]{source: from, stop: stop, mu: &r.mu, expired: map[types.UID]T{}, readers: map[*reader]bool{}}
		all[key] = c
		go c.run(ctx, func() { all.dropIfIdle(key, c) })
	}
	if !c.readers[r] {
		c.readers[r] = true
		r.leave = append(r.leave, func() {
			delete(c.readers, r)
			if key.private != nil || c.err != nil {
				all.dropIfIdle(key, c)
			}
		})
	}
	r.crash = cmp.Or(r.crash, c.crash)
	r.loading = r.loading || !c.listed && c.err == nil
	return c
}

func (all caches[T]) dropIfIdle(key cacheKey, c *cache[T]) {
	if len(c.readers) == 0 && all[key] == c {
		delete(all, key)
		c.stop()
	}
}

// typed converts an object. That cannot fail for one that an API server has validated.
func typed[T any](obj *unstructured.Unstructured) *T {
	value := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, value)
	return value
}

func controllerOf[T metav1.Object](obj T) types.UID {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return owner.UID
	}
	return ""
}
