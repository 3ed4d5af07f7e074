package watch

import (
	"sync"

	"github.com/decklog/decklog/events"
)

// stateNamespace identifies a state namespace in one cluster.
type stateNamespace struct{ cluster, namespace string }

func stateNamespaceOf(key events.Key) stateNamespace {
	return stateNamespace{key.Cluster, key.StateNamespace}
}

// watcherSet runs at most one watcher for each state namespace.
type watcherSet struct {
	// launch starts a watcher. Own is set for the daemon's own state namespace, and is the way there.
	launch func(ns stateNamespace, own *events.Target) (stop func())

	mu      sync.Mutex
	running map[stateNamespace]runningWatcher
}

type runningWatcher struct {
	stop func()
	own  bool
}

func newWatcherSet(launch func(stateNamespace, *events.Target) (stop func())) *watcherSet {
	return &watcherSet{launch: launch, running: map[stateNamespace]runningWatcher{}}
}

// start starts a watcher on a state namespace unless it has one. The watcher of the
// daemon's own namespace replaces any other.
func (s *watcherSet) start(ns stateNamespace, own *events.Target) {
	if ns.namespace == "" || ns.cluster == events.LocalCluster {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if current, exists := s.running[ns]; exists {
		if own == nil {
			return
		}
		current.stop()
	}
	s.running[ns] = runningWatcher{stop: s.launch(ns, own), own: own != nil}
}

// stop ends the watcher of a state namespace, unless that is the daemon's own.
func (s *watcherSet) stop(ns stateNamespace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if current, exists := s.running[ns]; exists && !current.own {
		current.stop()
		delete(s.running, ns)
	}
}
