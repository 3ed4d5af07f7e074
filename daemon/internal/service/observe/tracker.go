package observe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

// gatherDelay gathers the changes that come together, and lets Helm's record of an upgrade be seen before its objects.
const gatherDelay = 200 * time.Millisecond

// namespaces lists the observed namespaces. An empty name stands for all.
type namespaces []string

func (n namespaces) include(namespace string) bool {
	return slices.Contains(n, namespace) || slices.Contains(n, metav1.NamespaceAll)
}

// kindOf returns the watch that covers an object.
func (n namespaces) kindOf(object events.Object, resource schema.GroupVersionResource) watchedKind {
	if slices.Contains(n, metav1.NamespaceAll) {
		return watchedKind{resource: resource, kind: object.Kind}
	}
	return watchedKind{resource: resource, kind: object.Kind, namespace: object.Namespace}
}

// footprint is what a package has in the cluster.
type footprint struct {
	releases  []events.Release
	resources map[events.Object]schema.GroupVersionResource
}

// marks says what of a package needs comparing.
type marks struct {
	// all is set if the releases are to be read again, and all their objects compared.
	all     bool
	objects map[events.Object]bool
}

func (m *marks) add(object events.Object) {
	if m.objects == nil {
		m.objects = map[events.Object]bool{}
	}
	m.objects[object] = true
}

// remainder is what a comparison has left to do.
type remainder struct {
	marks
	// after, unless it is zero, is the time until the next comparison.
	after time.Duration
	// removed is set if the package is gone.
	removed bool
}

// checkFunc compares the marked parts of one package.
type checkFunc func(context.Context, marks) (remainder, error)

// tracker knows what each package has in the cluster, and what of that has changed since it was last compared.
// It keeps a watch on each kind of which a package has an object, and on no other.
type tracker struct {
	observed namespaces
	// enqueue has [tracker.check] called for a package, after a delay.
	enqueue    func(events.Key, time.Duration)
	startWatch func(watchedKind) (stop func())

	mu       sync.Mutex
	packages map[events.Key]*trackedPackage
	watches  map[watchedKind]func()
}

type trackedPackage struct {
	footprint
	marks marks
	check checkFunc
}

func newTracker(observed namespaces, enqueue func(events.Key, time.Duration), startWatch func(watchedKind) (stop func())) *tracker {
	return &tracker{
		observed: observed, enqueue: enqueue, startWatch: startWatch,
		packages: map[events.Key]*trackedPackage{}, watches: map[watchedKind]func(){},
	}
}

// packageChanged marks all of a package. For a new one it calls newCheck, whose check is to tell follow what it finds to watch.
func (t *tracker) packageChanged(key events.Key, newCheck func(follow func(footprint)) checkFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.packages[key]
	if p == nil {
		p = &trackedPackage{}
		p.check = newCheck(func(f footprint) {
			t.mu.Lock()
			defer t.mu.Unlock()
			p.footprint = f
			t.syncWatches()
		})
		t.packages[key] = p
	}
	p.marks.all = true
	t.enqueue(key, 0)
}

func (t *tracker) releaseChanged(name events.Release) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, p := range t.packages {
		if slices.Contains(p.releases, name) {
			p.marks.all = true
			t.enqueue(key, gatherDelay)
		}
	}
}

func (t *tracker) objectChanged(kind watchedKind, object events.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, p := range t.packages {
		if resource, has := p.resources[object]; has && t.observed.kindOf(object, resource) == kind {
			p.marks.add(object)
			t.enqueue(key, gatherDelay)
		}
	}
}

// objectsChanged marks those of a watch's objects for which changed is true.
func (t *tracker) objectsChanged(kind watchedKind, changed func(events.Object) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, p := range t.packages {
		for object, resource := range p.resources {
			if t.observed.kindOf(object, resource) == kind && changed(object) {
				p.marks.add(object)
				t.enqueue(key, gatherDelay)
			}
		}
	}
}

// check compares what is marked of a package. After an error or a panic, all of it is marked for the next try.
func (t *tracker) check(ctx context.Context, key events.Key) error {
	p, marked := t.takeMarks(key)
	if p == nil {
		return nil
	}
	var left remainder
	err := parallel.Safely(func() (err error) {
		left, err = p.check(ctx, marked)
		return err
	})

	t.mu.Lock()
	defer t.mu.Unlock()
	p.marks.all = p.marks.all || left.all || err != nil
	for object := range left.objects {
		p.marks.add(object)
	}
	if left.after > 0 {
		t.enqueue(key, left.after)
	}
	if left.removed && !p.marks.all {
		delete(t.packages, key)
		t.syncWatches()
	}
	return err
}

func (t *tracker) takeMarks(key events.Key) (*trackedPackage, marks) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.packages[key]
	if p == nil {
		return nil, marks{}
	}
	marked := p.marks
	p.marks = marks{}
	return p, marked
}

// syncWatches starts the watches that are missing, and stops those that no package needs. The caller holds the lock.
func (t *tracker) syncWatches() {
	wanted := map[watchedKind]bool{}
	for _, p := range t.packages {
		for object, resource := range p.resources {
			wanted[t.observed.kindOf(object, resource)] = true
		}
	}
	maps.DeleteFunc(t.watches, func(kind watchedKind, stop func()) bool {
		if !wanted[kind] {
			stop()
		}
		return !wanted[kind]
	})
	for kind := range wanted {
		if t.watches[kind] == nil {
			t.watches[kind] = t.startWatch(kind)
		}
	}
}
