package change

import (
	"cmp"
	"slices"
	"sync"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Charts holds the objects that the charts of a deploy had when they were checked. It tells an object
// that moves between two charts from one that both want. It is safe for concurrent use, and a nil one is empty.
type Charts struct {
	mu       sync.Mutex
	releases map[events.Release]checkedChart
}

type checkedChart struct {
	objects object.Set
	// workloads is called only if a claim is at stake.
	workloads func() []data.Workload
}

// Add notes what a release's chart has rendered, which is nil if it renders only at its turn.
func (c *Charts) Add(namer object.Namer, name events.Release, rendered *history.Revision) {
	var checked checkedChart
	if rendered != nil {
		checked.objects = rendered.Listed(namer)
		checked.workloads = sync.OnceValue(func() []data.Workload { return workloadsOf(namer, rendered) })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.releases == nil {
		c.releases = map[events.Release]checkedChart{}
	}
	c.releases[name] = checked
}

// Has reports whether a release's chart could be rendered when it was checked.
func (c *Charts) Has(name events.Release) bool { return c.objectsOf(name) != nil }

// omits reports whether a release's chart is known to lack an object.
func (c *Charts) omits(name events.Release, o events.Object) bool {
	return c.Has(name) && !c.objectsOf(name)[o]
}

func (c *Charts) objectsOf(name events.Release) object.Set {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.releases[name].objects
}

// wants reports whether any chart has an object.
func (c *Charts) wants(o events.Object) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, checked := range c.releases {
		if checked.objects[o] {
			return true
		}
	}
	return false
}

// workloadsBeside returns the workloads of the charts of all releases but one, sorted by name.
func (c *Charts) workloadsBeside(own events.Release) (all []data.Workload) {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, checked := range c.releases {
		if name != own && checked.workloads != nil {
			all = append(all, checked.workloads()...)
		}
	}
	slices.SortFunc(all, func(a, b data.Workload) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return all
}
