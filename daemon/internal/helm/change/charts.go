package change

import (
	"sync"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Charts holds the objects that the charts of a deploy had when they were checked. It tells an object
// that moves between two charts from one that both want. It is safe for concurrent use, and a nil one is empty.
type Charts struct {
	mu       sync.Mutex
	releases map[events.Release]object.Set
}

// Add notes the objects of a release's chart. They are nil if it renders only at its turn.
func (c *Charts) Add(name events.Release, objects object.Set) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.releases == nil {
		c.releases = map[events.Release]object.Set{}
	}
	c.releases[name] = objects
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
	return c.releases[name]
}

// wants reports whether any chart has an object.
func (c *Charts) wants(o events.Object) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, objects := range c.releases {
		if objects[o] {
			return true
		}
	}
	return false
}
