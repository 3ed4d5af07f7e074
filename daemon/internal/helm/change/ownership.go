package change

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// CheckOwner refuses an existing object which is not the release's to change. Helm checks only the objects that are new to the release.
func (p *Planner) CheckOwner(t *object.Target) error {
	if t.Seen == nil || p.task.TakesOwnership() || p.movesHere(t) {
		return nil
	}
	annotations := t.Seen.GetAnnotations()
	by, own, isHook := manifest.Owner(annotations), p.isOwn(t.Seen), manifest.IsHook(annotations)
	if own && !isHook && t.Seen.GetLabels()[manifest.ManagedByLabel] == "Helm" {
		return nil
	}
	isNew := p.task.Step.Kind == events.StepApply && !p.current()[t.Object]
	switch {
	case isNew && by != "" && !own:
		return fmt.Errorf("%s exists and cannot be imported, as it belongs to release %s; take it out of one of the two, or pass --take-ownership", t.Object, by)
	case isNew:
		return fmt.Errorf("%s exists and cannot be imported, as it lacks the release's ownership metadata; pass --take-ownership to adopt it", t.Object)
	case by == "" && !isHook && p.rollsBackOverOthers(t.Object):
		return fmt.Errorf("%s exists and is not the release's, so a rollback would overwrite it; move it away, or deploy that version with --take-ownership", t.Object)
	case by != "" && !own && !isHook:
		return fmt.Errorf("%s now belongs to release %s; take it out of one of the two", t.Object, by)
	}
	return nil
}

// rollsBackOverOthers reports whether a rollback would bring back an object that the release no longer has, and has never been
// allowed to adopt. Undoing a failed deploy goes on regardless, as that has only just dropped the object.
func (p *Planner) rollsBackOverOthers(o events.Object) bool {
	adoptedOnce := slices.ContainsFunc(p.history.Revisions, func(r *history.Revision) bool { return slices.Contains(r.Adopted, o) })
	return p.task.Step.Kind == events.StepRollback && !p.task.Step.Cleanup && !p.current()[o] && !p.wasApplied(o) && !p.adopted[o] && !adoptedOnce
}

// movesHere reports whether an object belongs to another release of the package that is giving it up.
func (p *Planner) movesHere(t *object.Target) bool {
	from := manifest.MarkedRelease(t.Seen.GetAnnotations())
	if from == p.history.Name || t.Seen.GetLabels()[manifest.PackageLabel] != p.task.Package.Package {
		return false
	}
	onRecord, dropped := p.task.Sibling(from)
	return onRecord && (p.task.isUndo() || dropped || p.task.Charts.omits(from, t.Object))
}

// addAdoptions finds the objects of a change that exist although the release did not make them, and saves them as they are.
func (p *Planner) addAdoptions(ctx context.Context, c *Change) error {
	had := sync.OnceValue(p.formerObjects)
	p.next.Adopted = nil
	for _, w := range c.Writes {
		if w.Seen == nil {
			continue
		}
		mayTake := p.task.TakesOwnership() || p.movesHere(w.Target) && !p.task.isUndo()
		taken := mayTake && !p.isOwn(w.Seen)
		w.Force = taken && !p.task.Options.ShareFields
		if !taken && had()[w.Object] {
			continue
		}
		live, err := p.cluster.Find(ctx, w.Object) // it is given back in the version that the cluster prefers
		if err != nil {
			return err
		}
		if live.Seen != nil {
			c.Adopted = append(c.Adopted, Original{w.Object, contentOf(live.Seen)})
			p.next.Adopted = append(p.next.Adopted, w.Object)
		}
	}
	return nil
}

// formerObjects returns the objects that the release had before the new revision, less those that only failed revisions adopted.
func (p *Planner) formerObjects() object.Set {
	had := p.earlierObjects()
	for o := range p.adopted {
		had[o] = p.deployed()[o]
	}
	return had
}

// contentOf returns an object less the fields that change without its author.
func contentOf(live *unstructured.Unstructured) json.RawMessage {
	obj := live.DeepCopy()
	delete(obj.Object, "status")
	for _, name := range []string{"resourceVersion", "generation", "managedFields"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", name)
	}
	body, _ := json.Marshal(obj.Object) // it was decoded from JSON
	return body
}

// wasOnlyAdopted reports whether an object that the release is done with stays, because it was there before. As in
// Helm, it goes after all if a user drops it from, or removes, a revision that lists it.
func (p *Planner) wasOnlyAdopted(l Leftover, listed bool) bool {
	if p.adopted[l.Object] {
		overdue := object.IsSecret(l.Object) && p.isKeptData(l.Object) // it was dropped, and has only waited for its claims
		return p.task.isUndo() || !listed && !overdue
	}
	return p.task.isUndo() && p.history.Predates(l.Seen.GetCreationTimestamp().Time, p.firstListed()[l.Object])
}

// restoresKept reports whether an undo gives back an object that it would not have deleted anyway.
func (p *Planner) restoresKept(l Leftover) bool {
	return p.task.isUndo() && l.Action == Keep && l.Seen != nil && p.task.Original(l.Object) != nil && p.isOwn(l.Seen)
}
