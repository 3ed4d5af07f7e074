package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Installation is how far a release has come since it was last uninstalled.
type Installation struct {
	// Worked is set once a revision has been deployed.
	Worked bool
	// failed holds the revisions that came before that, or before now.
	failed []*Revision
}

// Installation says how far the release has come.
func (h *History) Installation() (i Installation) {
	for _, r := range slices.Backward(h.Revisions) {
		switch {
		case !r.Info.Deleted.IsZero():
			return i
		case r.Succeeded():
			return Installation{Worked: true}
		}
		i.failed = append(i.failed, r)
	}
	// If the first revisions were trimmed, nothing says that their hooks may run again.
	i.Worked = len(h.Revisions) > 0 && h.Revisions[0].Version > 1
	return i
}

// Upgrades reports whether the next revision is an upgrade. As in Helm and Zarf
// that follows a failed install too, unless its pre-install hooks never completed.
func (i Installation) Upgrades() bool {
	succeeded := i.succeeded()
	return i.Worked || slices.ContainsFunc(i.failed, func(rel *Revision) bool {
		for id, hook := range identifyHooks(rel) {
			if slices.Contains(hook.Events, release.HookPreInstall) && succeeded[id] == nil {
				return false
			}
		}
		return true
	})
}

// Completed returns, for each of a new revision's hooks that runs once for an install and has done so, that run.
func (i Installation) Completed(next *Revision) map[*release.Hook]*release.Hook {
	succeeded, completed := i.succeeded(), map[*release.Hook]*release.Hook{}
	for id, hook := range identifyHooks(next) {
		if succeeded[id] != nil && runsOnlyAtInstall(hook) {
			completed[hook] = succeeded[id]
		}
	}
	return completed
}

func runsOnlyAtInstall(hook *release.Hook) bool {
	return CountEvents(hook, release.HookPreInstall, release.HookPostInstall) == 1 && CountEvents(hook, release.HookPreUpgrade, release.HookPostUpgrade) == 0
}

func (i Installation) succeeded() map[hookID]*release.Hook {
	succeeded := map[hookID]*release.Hook{}
	for _, rel := range i.failed {
		for id, hook := range identifyHooks(rel) {
			if hook.LastRun.Phase == release.HookPhaseSucceeded {
				succeeded[id] = hook
			}
		}
	}
	return succeeded
}

// hookID identifies a hook across revisions.
type hookID struct {
	// name is that of the hook's template if its own is generated.
	kind, name, events string
	// ordinal tells apart the hooks that are otherwise alike, such as those of a loop.
	ordinal int
}

func identifyHooks(rel *Revision) map[hookID]*release.Hook {
	hooks := make(map[hookID]*release.Hook, len(rel.Hooks))
	for _, hook := range rel.Hooks {
		id := hookID{kind: hook.Kind, name: cmp.Or(hook.Name, hook.Path), events: fmt.Sprint(hook.Events)}
		for hooks[id] != nil {
			id.ordinal++
		}
		hooks[id] = hook
	}
	return hooks
}

// CountEvents returns how many of some events a hook has.
func CountEvents(hook *release.Hook, some ...release.HookEvent) (count int) {
	for _, event := range some {
		if slices.Contains(hook.Events, event) {
			count++
		}
	}
	return count
}

// StartedHooks returns the objects of the hooks that a revision on record has started.
func (h *History) StartedHooks(namer object.Namer) object.Set {
	var started, installOnly []events.Object
	oldest := math.MaxInt
	for _, r := range slices.Backward(h.Revisions) {
		started = append(started, r.hookObjects(hasStarted)...)
		oldest, installOnly = r.Version, r.hookObjects(runsOnlyAtInstall)
	}
	for _, o := range h.outlined {
		started = append(started, o.Started...)
		if version := versionOf(o.record.Labels); version < oldest {
			oldest, installOnly = version, o.InstallOnly
		}
	}
	if oldest > 1 { // the revision that ran the install hooks has been trimmed
		started = append(started, installOnly...)
	}
	return named(object.SetOf(started), namer)
}
