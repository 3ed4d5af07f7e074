// Package hook says which of a revision's hooks are due, and runs them. It stands in for Helm's own
// runner, which deletes whatever has a hook's name and cannot take up an interrupted run.
package hook

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Plan is the hooks that a step runs, in one round before a revision's objects are written or deleted, and one after.
type Plan struct {
	Before, After Round

	revision *history.Revision
	// earlier is the history without the revision, if that is a new one.
	earlier  *history.History
	namer    object.Namer
	kind     events.StepKind
	disabled bool
	// completed holds, for some install hooks, the run that an earlier try at this install saw to its end.
	completed map[*release.Hook]*release.Hook
	// started returns the objects of the hooks that earlier revisions have started.
	started func() object.Set
}

// Round is the hooks that have any of some events, by weight and name.
type Round struct {
	Hooks  []*release.Hook
	events []release.HookEvent
}

// ForRevision plans the hooks of a new revision. With disabled, there are none.
func ForRevision(earlier *history.History, next *history.Revision, namer object.Namer, disabled bool) *Plan {
	p, installation := newPlan(earlier, next, namer, events.StepApply, disabled), earlier.Installation()
	p.completed = installation.Completed(next)
	switch {
	case next.Is(release.StatusPendingRollback):
		p.kind = events.StepRollback
		p.Before, p.After = p.round(release.HookPreRollback), p.round(release.HookPostRollback)
	case next.Is(release.StatusPendingInstall):
		p.Before, p.After = p.round(release.HookPreInstall), p.round(release.HookPostInstall)
	case installation.Worked:
		p.Before, p.After = p.round(release.HookPreUpgrade), p.round(release.HookPostUpgrade)
	default: // the first revision to work also runs the post-install hooks
		p.Before, p.After = p.round(release.HookPreUpgrade), p.round(release.HookPostInstall, release.HookPostUpgrade)
	}
	return p
}

// ForUninstall plans the delete hooks of a history's newest revision.
func ForUninstall(h *history.History, namer object.Namer, disabled bool) *Plan {
	p := newPlan(h, h.Latest(), namer, events.StepUninstall, disabled)
	p.Before, p.After = p.round(release.HookPreDelete), p.round(release.HookPostDelete)
	return p
}

func newPlan(earlier *history.History, r *history.Revision, namer object.Namer, kind events.StepKind, disabled bool) *Plan {
	started := func() object.Set { return earlier.StartedHooks(namer) }
	if kind != events.StepUninstall { // there the history is the one that the hooks' runs are written to
		started = sync.OnceValue(started)
	}
	return &Plan{revision: r, earlier: earlier, namer: namer, kind: kind, disabled: disabled, started: started}
}

func (p *Plan) round(due ...release.HookEvent) Round {
	r := Round{events: due}
	r.Hooks = slices.DeleteFunc(slices.Clone(p.revision.Hooks), func(h *release.Hook) bool { return p.disabled || !r.includes(h) })
	slices.SortStableFunc(r.Hooks, func(a, b *release.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return r
}

// includes reports whether a hook, of any revision, has one of the round's events.
func (r Round) includes(hook *release.Hook) bool { return history.CountEvents(hook, r.events...) > 0 }

// eventOf returns the event for which one of the round's hooks runs.
func (r Round) eventOf(hook *release.Hook) release.HookEvent {
	return hook.Events[slices.IndexFunc(hook.Events, func(e release.HookEvent) bool { return slices.Contains(r.events, e) })]
}

// Due is an object that a hook would make.
type Due struct {
	// Object has no name if that is generated.
	events.Object
	Want  *unstructured.Unstructured
	Event string

	hook *release.Hook
}

// Due lists the objects of the hooks that would run, in their order. The plan may be nil.
func (p *Plan) Due() (all []Due) {
	if p == nil {
		return nil
	}
	for _, round := range []Round{p.Before, p.After} {
		for _, hook := range round.Hooks {
			if p.completed[hook] != nil && RunsToCompletion(hook.Kind) {
				continue
			}
			for _, d := range p.revision.ObjectsOf(hook).Documents() {
				all = append(all, Due{p.nameOf(d.Unstructured), d.Unstructured, round.eventOf(hook).String(), hook})
			}
		}
	}
	return all
}

// Replaces reports whether a hook that is due would delete the live object that has its name, if that
// holds no stored data. The error is the one with which the object would keep the hook from being made.
func (p *Plan) Replaces(due Due, live *unstructured.Unstructured) (bool, error) {
	resolution, why := p.conflictWith(due.hook, live).resolve()
	if why != nil {
		return false, refuse(due.Object, why)
	}
	return resolution == replace, nil
}

func refuse(o events.Object, why error) error {
	return fmt.Errorf("%s already exists, and %w; rename the hook, or delete the object if nobody needs it: %s", o, why, object.DeleteCommand(o))
}

func (p *Plan) nameOf(obj *unstructured.Unstructured) events.Object {
	return object.NameIn(p.namer, obj, p.earlier.Name.Namespace)
}

func (p *Plan) conflictWith(hook *release.Hook, live *unstructured.Unstructured) conflict {
	c := conflict{
		live: live, release: p.earlier.Name.String(), policies: policiesOf(hook),
		started: p.started()[p.nameOf(live)], listItem: hook.Kind != live.GetKind(),
	}
	if earlier := p.completed[hook]; earlier != nil {
		c.completed, c.changed = true, earlier.Manifest != hook.Manifest
	}
	if latest := p.earlier.Latest(); latest != nil && !live.GetCreationTimestamp().Time.Before(latest.Created()) {
		c.unreported = slices.ContainsFunc(latest.Hooks, func(h *release.Hook) bool {
			// An uninstall stores no revision between its hooks, so there any may have been started.
			started := p.kind == events.StepUninstall || !h.LastRun.StartedAt.IsZero()
			return started && h.Manifest == hook.Manifest && h.LastRun.Phase != release.HookPhaseSucceeded
		})
	}
	return c
}
