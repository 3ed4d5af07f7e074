package change

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Leftovers are the objects that a release is done with. In an upgrade or a rollback, those are the objects that
// earlier revisions had and the new one lacks. Hooks are not deleted then, as one may have run only at install.
type Leftovers struct {
	Objects []Leftover
	Hazards []Hazard
	// Warnings name the CRDs that stay because they are in use.
	Warnings []string
	// Failure is set if an object that Helm would look at too could not be looked at. Unknown is for the others.
	Failure, Unknown error

	// current holds the new revision's objects, and unmarked those leftovers of which [Planner.isUnmarkedData] is true.
	current, unmarked object.Set
}

// Leftovers looks at the objects that the new revision is done with, given the namespaces that it needs and its chart's CRDs.
// A step looks just before it deletes, since hooks and writes may have changed what is safe.
func (p *Planner) Leftovers(ctx context.Context, namespaces []*corev1.Namespace, crds CRDs) Leftovers {
	l := Leftovers{current: object.SetOf(p.Objects(namespaces)), unmarked: object.Set{}}
	objects := slices.DeleteFunc(p.Inventory(), func(o events.Object) bool { return l.current[o] || crds.unowned[o] && !p.deployed()[o] })
	found, errs := p.inspectEach(ctx, objects)
	for i, o := range objects {
		switch err := errs[i]; {
		case err != nil && p.wasApplied(o):
			l.Failure = cmp.Or(l.Failure, err)
		case err != nil:
			l.Unknown = errors.Join(l.Unknown, err)
		default:
			l.unmarked[o] = p.isUnmarkedData(found[i]) && !p.deployed()[o]
			l.Objects = append(l.Objects, p.decide(o, found[i], l.current))
		}
	}
	l.Objects = aggregatedRolesFirst(l.Objects)
	if l.Failure == nil {
		l.Failure = p.guardLeftovers(ctx, &l)
	}
	return l
}

// decide says what becomes of an object that the new revision lacks, if it holds no stored data. o is its name on record.
func (p *Planner) decide(o events.Object, l Leftover, current object.Set) Leftover {
	undo := p.task.isUndo()
	switch {
	case l.Action == Forget,
		current[l.Object],                // it went on record while its kind's scope was unknown, and is there twice
		l.controlled && !p.wasApplied(o): // a controller has made its own under a name that the chart gave up, annotations and all
		l.Object, l.Action = o, Forget
	case p.restoresKept(l):
		l.Action, l.Why = GiveBack, wasAdopted
	case l.Action == Keep && p.deployed()[o]:
	case l.Action == Keep, l.Hook && !p.isDisposableStore(l):
		l.Action = Leave
	case object.IsCRD(o) && slices.Contains(p.next.ShippedCRDs().Objects().Names(p.cluster, ""), o):
		l.keep(movesToCRDs)
		l.Annotations = map[string]string{manifest.KeepAnnotation: manifest.Keep} // that protects it from later removals too, whichever tool does them
	case !undo && p.task.Charts.omits(p.history.Name, o) && p.task.Charts.wants(o):
		l.keep(movesToAnother)
	case !p.wasOnlyAdopted(l, p.deployed()[o]):
	case undo:
		l.Action, l.Why = GiveBack, wasAdopted
	default:
		l.Action = Leave
	}
	return l
}

// isDisposableStore reports whether a hook is a claim or a volume of the release's that its own policy would have deleted.
func (p *Planner) isDisposableStore(l Leftover) bool {
	return data.IsStore(l.Object) && p.isOwn(l.Seen) && hook.WhyKept(l.Seen) == ""
}

// guardLeftovers keeps the stored data among the leftovers, the Secrets that belong with that, and the CRDs that are in use.
func (p *Planner) guardLeftovers(ctx context.Context, l *Leftovers) error {
	if err := p.weighData(ctx, l.Objects); err != nil {
		return err
	}
	for i, leftover := range l.Objects {
		if leftover.Data.Holds != "" && p.adopted[leftover.Object] { // no flag deletes data that was there before the release
			l.Objects[i] = Leftover{Subject: leftover.Subject, Action: Keep, Why: wasAdopted}
		}
	}
	if err := p.weighSecrets(ctx, l.Objects); err != nil {
		return err
	}
	inUse, err := p.crdsInUse(ctx, l.Objects)
	for _, used := range inUse {
		// A rollback has to go on, so it leaves the CRD and says so, as do the upgrades after it.
		if !p.task.isUndo() && p.wasApplied(used.crd) {
			l.Hazards = append(l.Hazards, failure(CRDInUse, events.Object{}, used))
			continue
		}
		l.Warnings = append(l.Warnings, used.crd.String()+" stays, because of "+object.Enumerate(used.resources))
		l.Objects[slices.IndexFunc(l.Objects, func(leftover Leftover) bool { return leftover.Object == used.crd })].Action = Leave
	}
	for _, leftover := range l.Objects {
		l.Hazards = append(l.Hazards, leftover.losses()...)
	}
	return err
}

// Err returns what keeps the leftovers from being dealt with, or nil.
func (l Leftovers) Err() error {
	return cmp.Or(l.Failure, refusalOf(l.Hazards))
}

// Gone lists the objects to take off the record.
func (l Leftovers) Gone() (gone []events.Object) {
	for _, leftover := range l.Objects {
		if leftover.Action == Forget {
			gone = append(gone, leftover.Object)
		}
	}
	return gone
}

// KeptData returns the leftovers that stay because they hold stored data.
func (l Leftovers) KeptData() (kept []data.Item) {
	for _, leftover := range l.Objects {
		if leftover.Data.Stays {
			kept = append(kept, leftover.Item())
		}
	}
	return kept
}

// isKnown reports whether every leftover has been looked at, and none waits for a CRD's resources to go.
func (l Leftovers) isKnown() bool {
	return l.Failure == nil && l.Unknown == nil && len(l.Warnings) == 0
}

// isDone reports whether nothing is left to do about the leftovers.
func (l Leftovers) isDone() bool {
	return l.isKnown() && !slices.ContainsFunc(l.Objects, func(leftover Leftover) bool {
		return leftover.Action == GiveBack || leftover.Why == movesToCRDs || leftover.Action == Delete && !leftover.Terminating
	})
}

// NeedOldRecords reports whether Helm's old records list an object that may still exist and that the
// package secret does not have yet. They must then stay, since another machine would have nothing else to go by.
func (l Leftovers) NeedOldRecords(keptData []events.Object) bool {
	return !l.isKnown() || slices.ContainsFunc(l.Objects, func(leftover Leftover) bool {
		newlyKept := leftover.Data.Stays && !slices.Contains(keptData, leftover.Object)
		return leftover.Action == Delete || leftover.Why == movesToAnother || newlyKept
	})
}

// StillKept lists a release's kept data after a step, given what was on record before and the claims that its StatefulSets have no pods for.
func (l Leftovers) StillKept(before []events.Object, surplus []data.Item) []events.Object {
	gone := object.SetOf(l.Gone())
	kept := slices.DeleteFunc(slices.Clone(before), func(o events.Object) bool {
		isSurplus := slices.ContainsFunc(surplus, func(claim data.Item) bool { return claim.Object == o })
		return l.current[o] || gone[o] || l.unmarked[o] && !isSurplus
	})
	for _, leftover := range l.Objects {
		if leftover.Data.Holds != "" && !slices.Contains(kept, leftover.Object) {
			kept = append(kept, leftover.Object)
		}
	}
	return WithSurplus(kept, surplus)
}
