package helm

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// Original is an object as it was before a release adopted it. It may hold secrets.
type Original struct {
	Object events.Object   `json:"object"`
	Body   json.RawMessage `json:"body"`
}

// recordAdoptions finds the objects of a new revision that exist although the
// release did not make them, and saves them as they are.
func (r *revision) recordAdoptions() error {
	known := r.ownObjects()
	var originals []Original
	r.adopting = nil
	for _, t := range r.targets {
		if t.Seen == nil {
			continue
		}
		taken := (r.takesOwnership() || r.movesHere(t) && !r.Undoing) && owner(t.Seen.GetAnnotations()) != r.Step.Release.String()
		// Under install, to take ownership is to take the fields too, as in Helm 3.
		t.seized = taken && r.Style.Plain != nil
		if known[t.Object] && !taken {
			continue
		}
		// It is given back in the version that the cluster prefers.
		live, err := r.fetch(&health.Subject{Object: t.Object})
		if err != nil {
			return err
		}
		if live != nil {
			body, _ := json.Marshal(content(live)) // it was decoded from JSON
			originals, r.adopting = append(originals, Original{t.Object, body}), append(r.adopting, t.Object)
		}
	}
	if len(originals) > 0 {
		if err := r.SaveOriginals(originals); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(slices.Concat(r.adoptedUnrecorded, r.adopting), objectsPerEvent) {
		if err := r.Record(events.ObjectsAdopted{StepRef: r.Step.StepRef, Objects: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// adoptedBeyond returns what the deployed revision and those after it have adopted, less some objects that are on
// record. There are any only if their writer died before the package secret had them, or if that secret was lost.
func (h *history) adoptedBeyond(recorded []events.Object) (adopted []events.Object) {
	known, since := setOf(recorded), h.revision(h.deployed()).Number
	for _, rel := range h.revisions {
		for _, o := range h.extras[rel.Version].Adopted {
			if rel.Version >= since && !known[o] {
				known[o], adopted = true, append(adopted, o)
			}
		}
	}
	return adopted
}

// ownObjects returns the objects that earlier revisions had, less those that only failed ones adopted.
func (r *revision) ownObjects() map[events.Object]bool {
	own := setOf(r.inventory())
	if len(r.Adopted) > 0 {
		deployed := r.listedBy(r.history.deployed())
		for _, o := range r.Adopted {
			own[o] = deployed[o]
		}
	}
	return own
}

// givesBack reports whether an object that the release is done with stays,
// because the release only adopted it. As in Helm, it goes after all if a
// user drops it from, or removes, a revision that lists it.
func (w *work) givesBack(f finding, listed bool) bool {
	if slices.Contains(w.Adopted, f.Object) {
		overdue := isSecret(f.Object) && slices.Contains(w.KeptData, f.Object) // it was dropped, and has only waited for its claims
		return w.Undoing || !listed && !overdue
	}
	return w.Undoing && w.history.predates(f.Seen.GetCreationTimestamp().Time, w.firstListed()[f.Object])
}

// findFirstListed returns, for each object, the number of the oldest revision that lists it.
func (w *work) findFirstListed() map[events.Object]int {
	first := map[events.Object]int{}
	for _, rel := range slices.Backward(w.history.revisions) {
		for o := range w.listedBy(rel) {
			first[o] = rel.Version
		}
	}
	return first
}

// predates reports whether the server's clock shows that an object was there before the first revision that lists it.
// That finds what was adopted by Helm, or by a decklog that kept no record of it in the cluster.
func (h *history) predates(created time.Time, firstListed int) bool {
	if firstListed == 0 || firstListed > 1 && firstListed == h.revisions[0].Version {
		return false // a revision that has been trimmed may have made it
	}
	unrecorded := h.newest(func(rel *release.Release) bool {
		return rel.Version <= firstListed && (author(rel.Labels, rel.Version) == "" || rel.Labels[labelAdoptions] == "")
	})
	return unrecorded != nil && created.Before(h.records[unrecorded.Version].CreationTimestamp.Time)
}

// restoresKept reports whether an undo gives back an object that it would not have deleted anyway.
func (w *work) restoresKept(f finding) bool {
	return w.Undoing && f.state == kept && f.Seen != nil && w.original(f.Object) != nil && owner(f.Seen.GetAnnotations()) == w.Step.Release.String()
}

// original returns an object as it was before this operation adopted it, or nil.
func (w *work) original(o events.Object) json.RawMessage {
	for _, original := range w.Originals {
		if original.Object == o {
			return original.Body
		}
	}
	return nil
}

// giveBack takes back what a release did to an object that it adopted. The
// operation that adopted it restores its content, and a later one its ownership.
func (w *work) giveBack(f finding, applied *unstructured.Unstructured) error {
	if original := w.original(f.Object); original != nil && applied != nil {
		err := w.restore(f, applied, original)
		if err == nil || w.ctx.Err() != nil {
			return err
		}
		w.Warn(fmt.Sprintf("%s keeps the chart's content, as its own cannot be restored: %v", f.Object, err))
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null,%q:null},"labels":{%q:null}}}`,
		releaseNameAnnotation, releaseNamespaceAnnotation, managedByLabel)
	if err := w.patch(f, types.MergePatchType, patch); err != nil {
		return fmt.Errorf("give back %s: %w", f.Object, err)
	}
	return nil
}

// restore removes the fields that the release added, and resets the others.
func (w *work) restore(f finding, applied *unstructured.Unstructured, original json.RawMessage) error {
	before := &unstructured.Unstructured{}
	if err := before.UnmarshalJSON(original); err != nil {
		return err
	}
	// With an empty map in place of none, the patch names the keys to remove and spares those of others.
	addMetadata(before.Object, "labels", nil)
	addMetadata(before.Object, "annotations", nil)
	applied = applied.DeepCopy()
	w.markOwned(applied)
	patch, patchType, err := threeWayPatch(applied, before, f.Seen)
	if err != nil {
		return err
	}
	return w.patch(f, patchType, patch)
}

// content returns an object less the fields that change without its author.
func content(live *unstructured.Unstructured) fields {
	obj := live.DeepCopy()
	delete(obj.Object, "status")
	for _, field := range []string{"resourceVersion", "generation", "managedFields"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	return obj.Object
}
