package helm

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/kube"

	"github.com/decklog/decklog/events"
)

// leftovers are the objects that earlier revisions had and the new one lacks, by
// what becomes of them. Hooks are not among them, as one may have run only at install.
type leftovers struct {
	// gone ones no longer exist, or are no longer the release's.
	gone []events.Object
	// toDelete holds those that are to be deleted.
	toDelete []finding
	// holding ones stay, because they hold stored data.
	holding []finding
	// shipped ones have moved to a crds folder.
	shipped []finding
	// moving ones are for another chart of the deploy to take.
	moving []finding
	// adopted ones are to be given back.
	adopted []finding
	// adoptedData ones stay as they are: they hold stored data that was there before the release.
	adoptedData []finding
	// kept ones stay where they are, though the deployed revision lists them.
	kept []finding
	// unmarked ones are on record as kept data, and lack the release's annotations, as the claims of a StatefulSet do.
	unmarked []events.Object
	// unknown says why some could not be looked at.
	unknown error
}

// findLeftovers fails only on an object that Helm would look at too.
func (r *revision) findLeftovers() (l leftovers, err error) {
	deployed := sync.OnceValue(func() map[events.Object]bool { return r.listedBy(r.before.deployed()) })
	objects := slices.DeleteFunc(r.inventory(), func(o events.Object) bool { return r.current[o] || r.unowned[o] && !deployed()[o] })
	findings, errs := r.inspectEach(objects)
	for i, o := range objects {
		switch found, err := findings[i], errs[i]; {
		case err != nil && r.applied()[o].newest != nil:
			return l, err
		case err != nil:
			l.unknown = errors.Join(l.unknown, err)
		case found.state == absent, found.state == foreign,
			// It went on record while its kind's scope was unknown, and is there twice.
			r.current[found.Object],
			// A controller has made its own under a name that the chart gave up, annotations and all.
			found.controlled && r.applied()[o].newest == nil:
			l.gone = append(l.gone, o)
		case r.restoresKept(found):
			l.adopted = append(l.adopted, found)
		case found.state == kept && deployed()[o]:
			l.kept = append(l.kept, found)
		case r.isUnmarkedData(found):
			l.unmarked = append(l.unmarked, o)
		case found.state != owned, found.hook && !r.isDisposableStore(found):
		case isCRD(o) && r.ships(o):
			l.shipped = append(l.shipped, found)
		case !r.Undoing && r.Rendered.movesAway(r.Step.Release, o):
			l.moving = append(l.moving, found)
		case r.givesBack(found, deployed()[o]):
			if r.Undoing {
				l.adopted = append(l.adopted, found)
			}
		default:
			l.toDelete = append(l.toDelete, found)
		}
	}
	if err := r.keepData(l.toDelete); err != nil {
		return l, err
	}
	l.adoptedData, l.toDelete = partition(l.toDelete, func(f finding) bool { return f.data.holds != "" && slices.Contains(r.Adopted, f.Object) })
	err = r.keepSecrets(l.toDelete, r.findSecretUse)
	l.holding, l.toDelete = partition(l.toDelete, func(f finding) bool { return f.data.stays })
	return l, err
}

// partition returns the findings that match and those that do not, each in their order.
func partition(findings []finding, match func(finding) bool) (matching, others []finding) {
	for _, f := range findings {
		if match(f) {
			matching = append(matching, f)
		} else {
			others = append(others, f)
		}
	}
	return matching, others
}

// isUnmarkedData reports whether an object is on record as kept data, and carries no release's annotations.
func (w *work) isUnmarkedData(f finding) bool {
	return f.state == kept && slices.Contains(w.KeptData, f.Object) && (f.Seen == nil || owner(f.Seen.GetAnnotations()) == "")
}

// isDisposableStore reports whether a hook is a claim or a volume of the release's that its own policy would have deleted.
func (r *revision) isDisposableStore(hook finding) bool {
	return isStore(hook.Object) && owner(hook.Seen.GetAnnotations()) == r.Step.Release.String() && whyHookIsKept(hook.Seen) == ""
}

// keptData returns the leftovers that stay because they hold stored data.
func (l leftovers) keptData() (kept []judged) {
	for _, f := range l.holding {
		kept = append(kept, f.judged())
	}
	return kept
}

// stillKept lists the release's kept data, given the leftovers of its deployed revision.
func (r *revision) stillKept(l leftovers) []events.Object {
	kept := slices.DeleteFunc(slices.Clone(r.KeptData), func(o events.Object) bool {
		surplus := slices.ContainsFunc(r.surplus, func(claim judged) bool { return claim.Object == o })
		return r.current[o] || slices.Contains(l.gone, o) || slices.Contains(l.unmarked, o) && !surplus
	})
	for _, f := range slices.Concat(l.holding, l.toDelete) {
		if f.data.holds != "" && !slices.Contains(kept, f.Object) {
			kept = append(kept, f.Object)
		}
	}
	return withSurplus(kept, r.surplus)
}

// settled reports whether nothing is left to do about the leftovers.
func (l leftovers) settled() bool {
	return l.unknown == nil && len(l.shipped)+len(l.adopted) == 0 && !slices.ContainsFunc(l.toDelete, func(f finding) bool { return !f.terminating })
}

// spareUsedCRDs refuses an upgrade that drops a CRD whose resources are to stay.
// A rollback has to go on, so it leaves the CRD and says so, as do the upgrades after it.
func (r *revision) spareUsedCRDs(l *leftovers) error {
	inUse, err := r.crdsInUse(l.toDelete)
	if len(inUse) == 0 {
		return err
	}
	for _, used := range inUse {
		if !r.Undoing && r.applied()[used.crd].newest != nil {
			return used
		}
		r.Warn(used.crd.String() + " stays, because of " + enumerate(used.resources))
		l.toDelete = slices.DeleteFunc(l.toDelete, func(f finding) bool { return f.Object == used.crd })
	}
	return nil
}

// checkPrune returns what would keep the new revision from pruning a CRD, before anything has changed.
func (r *revision) checkPrune() error {
	dropped := func(o events.Object) bool { return isCRD(o) && !r.current[o] }
	if r.Undoing || !slices.ContainsFunc(slices.Collect(maps.Keys(r.applied())), dropped) {
		return nil
	}
	l, err := r.findLeftovers()
	if err != nil {
		return err
	}
	return r.spareUsedCRDs(&l)
}

// prune deals with the leftovers, but for those that hold stored data. It does not wait for those that it deletes,
// since a pod of the old revision may still hold them.
func (r *revision) prune() error {
	l, err := r.findLeftovers()
	if err == nil {
		err = r.spareUsedCRDs(&l)
	}
	if err != nil {
		return err
	}
	r.reportKeptData(l.keptData()...)
	for _, f := range slices.Concat(l.adopted, l.adoptedData) {
		r.kept = append(r.kept, explained(f.Object, wasAdopted))
	}
	if l.unknown != nil {
		r.Warn("some objects of earlier revisions stay on record: " + l.unknown.Error())
	}
	for _, f := range l.holding {
		err = errors.Join(err, r.noteClaims(f))
	}
	for _, f := range l.shipped {
		// That protects it from later removals too, whichever tool does them.
		err = errors.Join(err, r.annotate(f, kube.ResourcePolicyAnno, kube.KeepPolicy))
	}
	for _, f := range l.adopted {
		err = errors.Join(err, r.giveBack(f, r.applied()[f.Object].all()))
	}
	for _, f := range l.toDelete {
		if r.postpones(f) {
			r.reportKeptData(f.judged())
			err = errors.Join(err, r.noteClaims(f))
		} else if !f.terminating {
			err = errors.Join(err, r.persist(func() error { return r.delete(f.Subject) }))
		}
	}
	return err
}
