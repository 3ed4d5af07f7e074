package health

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/decklog/decklog/daemon/internal/parallel"
)

const (
	relistInterval = 250 * time.Millisecond
	listPage       = 500
)

// cache holds the objects that a query selects, and follows them with one watch.
//
// A reflector would hold a whole list before any of it is decoded, could not follow a kind without listing it,
// and would not report a refused connection.
type cache[T metav1.Object] struct {
	source[T]
	stop context.CancelFunc

	// mu is that of the [Watches].
	mu *sync.Mutex
	contents[T]
	// expired holds the last version of each Job that was deleted for having ended.
	expired map[types.UID]T
	listed  bool
	// err is why the contents are not up to date.
	err error
	// crash is the panic that has ended the watch, if one has.
	crash   error
	readers map[*reader]bool
}

// source says where a cache's objects come from.
type source[T metav1.Object] struct {
	client        dynamic.ResourceInterface
	fieldSelector string
	// only, if set, names the objects to hold. They are read one by one, and never listed.
	only   map[string]bool
	decode func(*unstructured.Unstructured) T
	// parent returns the UID under which [cache.childrenOf] finds an object.
	parent func(T) types.UID
}

// contents are the objects at one resource version.
type contents[T metav1.Object] struct {
	version  string
	byName   map[string]T
	byParent map[types.UID]map[string]T
}

// run keeps the cache up to date. It retries every error but Forbidden and a panic, for as long as it has readers.
func (c *cache[T]) run(ctx context.Context, dropIfIdle func()) {
	_ = wait.PollUntilContextCancel(ctx, relistInterval, true, func(ctx context.Context) (done bool, _ error) {
		var err error
		crash := parallel.Safely(func() error {
			err = c.listAndWatch(ctx)
			return nil
		})
		c.change(func() {
			switch {
			case crash != nil:
				c.err, c.crash = crash, crash
			case apierrors.IsNotFound(err): // the kind itself has gone
				c.contents, c.listed, c.err = contents[T]{}, true, nil
			case !errors.Is(err, watchtools.ErrWatchClosed) && ctx.Err() == nil:
				c.err = err
			}
			dropIfIdle()
		})
		done = crash != nil || apierrors.IsForbidden(err)
		return done, nil //nolint:nilerr // the cache keeps the error for its readers
	})
}

func (c *cache[T]) listAndWatch(ctx context.Context) error {
	listed, err := c.list(ctx)
	if err != nil {
		return err
	}
	c.change(func() { c.contents, c.listed, c.err = listed, true, nil })
	stream, err := c.client.Watch(ctx, metav1.ListOptions{FieldSelector: c.fieldSelector, ResourceVersion: listed.version})
	if err != nil {
		return err
	}
	_, err = watchtools.UntilWithoutRetry(ctx, stream, func(event watch.Event) (bool, error) {
		obj, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return false, watchtools.ErrWatchClosed
		}
		c.change(func() { c.apply(event.Type, obj) })
		return false, nil
	})
	return err
}

func (s source[T]) list(ctx context.Context) (contents[T], error) {
	all := contents[T]{byName: map[string]T{}, byParent: map[types.UID]map[string]T{}}
	if s.only != nil {
		err := s.getEach(ctx, &all)
		return all, err
	}
	for query := (metav1.ListOptions{FieldSelector: s.fieldSelector, Limit: listPage}); ; {
		page, err := s.client.List(ctx, query)
		if err != nil {
			return all, err
		}
		for _, item := range page.Items {
			s.add(all, &item)
		}
		all.version, query.Continue = page.GetResourceVersion(), page.GetContinue()
		if query.Continue == "" {
			return all, nil
		}
	}
}

// getEach asks for the kind's version first, so that a watch from there misses no change.
func (s source[T]) getEach(ctx context.Context, all *contents[T]) error {
	first, err := s.client.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	all.version = first.GetResourceVersion()
	for name := range s.only {
		obj, err := s.client.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			s.add(*all, obj)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (s source[T]) add(to contents[T], obj *unstructured.Unstructured) {
	if s.only != nil && !s.only[obj.GetName()] {
		return
	}
	obj.SetManagedFields(nil)
	value := s.decode(obj)
	parent := s.parent(value)
	if to.byParent[parent] == nil {
		to.byParent[parent] = map[string]T{}
	}
	to.byName[obj.GetName()], to.byParent[parent][obj.GetName()] = value, value
}

func (c *cache[T]) apply(change watch.EventType, obj *unstructured.Unstructured) {
	c.version = obj.GetResourceVersion()
	if old, ok := c.byName[obj.GetName()]; ok {
		delete(c.byName, obj.GetName())
		delete(c.byParent[c.parent(old)], obj.GetName())
	}
	switch {
	case change != watch.Deleted:
		c.add(c.contents, obj)
	case Expires(obj):
		c.expired[obj.GetUID()] = c.decode(obj)
	}
}

// change updates the cache, and wakes its readers.
func (c *cache[T]) change(update func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	update()
	for r := range c.readers {
		r.wake()
	}
}

// lookup is what a cache knows of one object.
type lookup[T any] struct {
	// known is set if the rest is up to date, and no older than the version that was asked for.
	known         bool
	live, expired T
	err           error
}

// get looks for the object of a name, and for what became of the one with a UID.
func (c *cache[T]) get(name string, uid types.UID, since string) lookup[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	order, err := resourceversion.CompareResourceVersion(c.version, since)
	behind := err == nil && order < 0
	return lookup[T]{known: c.listed && c.err == nil && !behind, live: c.byName[name], expired: c.expired[uid], err: c.err}
}

// childrenOf returns the objects that have a parent, in the order of their names.
func (c *cache[T]) childrenOf(parent types.UID) (children []T, known bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.listed || c.err != nil {
		return nil, false, c.err
	}
	for _, name := range slices.Sorted(maps.Keys(c.byParent[parent])) {
		children = append(children, c.byParent[parent][name])
	}
	return children, true, nil
}
