package helm

import (
	"cmp"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// markOwned gives an object the metadata by which Helm knows it for the release's.
func (w *work) markOwned(obj *unstructured.Unstructured) {
	addLabels(obj.Object, map[string]string{managedByLabel: "Helm"})
	addMetadata(obj.Object, "annotations", map[string]string{releaseNameAnnotation: w.Step.Release.Name, releaseNamespaceAnnotation: w.Step.Release.Namespace})
}

func (w *work) takesOwnership() bool { return w.Step.Kind == events.StepApply && w.Style.TakeOwnership }

// newOwnerCheck returns a function that refuses an existing object which is not the release's to change.
// Helm checks only the objects that are new to the release.
func (r *revision) newOwnerCheck() func(*target) error {
	listed := sync.OnceValue(func() map[events.Object]bool { return r.listedBy(cmp.Or(r.before.deployed(), r.before.latest())) })
	return func(t *target) error {
		if t.Seen == nil || r.takesOwnership() || r.movesHere(t) {
			return nil
		}
		annotations := t.Seen.GetAnnotations()
		by := owner(annotations)
		own := by == r.Step.Release.String()
		if own && !isHook(annotations) && t.Seen.GetLabels()[managedByLabel] == "Helm" {
			return nil
		}
		isNew := r.Step.Kind == events.StepApply && !listed()[t.Object]
		switch {
		case isNew && by != "" && !own:
			return fmt.Errorf("%s exists and cannot be imported, as it belongs to release %s; take it out of one of the two, or pass --take-ownership", t.Object, by)
		case isNew:
			return fmt.Errorf("%s exists and cannot be imported, as it lacks the release's ownership metadata; pass --take-ownership to adopt it", t.Object)
		case by != "" && !own && !isHook(annotations):
			return fmt.Errorf("%s now belongs to release %s; take it out of one of the two", t.Object, by)
		}
		return nil
	}
}

// movesHere reports whether an object belongs to another release of the package that is giving it up.
func (r *revision) movesHere(t *target) bool {
	annotations := t.Seen.GetAnnotations()
	from := events.Release{Namespace: annotations[releaseNamespaceAnnotation], Name: annotations[releaseNameAnnotation]}
	if from == r.Step.Release || t.Seen.GetLabels()[packageLabel] != r.Key.Package {
		return false
	}
	onRecord, dropped := r.Sibling(from)
	return onRecord && (r.Undoing || dropped || r.Rendered.omits(from, t.Object))
}

// Rendered holds the objects that the charts of a deploy had when they were checked. It tells
// an object that moves between two charts from one that both want.
type Rendered struct {
	mu       sync.Mutex
	releases map[events.Release]map[events.Object]bool
	// claims counts the charts that have each object.
	claims map[events.Object]int
}

func (r *Rendered) add(release events.Release, objects map[events.Object]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.releases == nil {
		r.releases, r.claims = map[events.Release]map[events.Object]bool{}, map[events.Object]int{}
	}
	r.releases[release] = objects
	for o := range objects {
		r.claims[o]++
	}
}

// has reports whether a release's chart could be rendered when it was checked.
func (r *Rendered) has(release events.Release) bool { return r.releases[release] != nil }

// omits reports whether a release's chart is known to lack an object.
func (r *Rendered) omits(release events.Release, o events.Object) bool {
	return r.releases[release] != nil && !r.releases[release][o]
}

// movesAway reports whether a release's chart lacks an object that another chart has.
func (r *Rendered) movesAway(release events.Release, o events.Object) bool {
	return r.omits(release, o) && r.claims[o] > 0
}
