package helm

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch"
	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/decklog/decklog/events"
)

// reviser is the kube client of an action that makes a new revision. Helm
// compares that with one earlier revision, and so loses whatever only a failed
// one made. The reviser compares it with all that may have been applied.
type reviser struct {
	*kubeClient
	revision *revision
}

// Build gets past an old manifest whose kinds are no longer served.
func (k *reviser) Build(manifest io.Reader, validate bool) (kube.ResourceList, error) {
	data, err := io.ReadAll(manifest)
	if err != nil {
		return nil, err
	}
	text := string(data)
	if text != k.revision.renderer.manifest && k.work.history.newest(func(r *release.Release) bool { return r.Manifest == text }) != nil {
		resources, _ := k.Client.Build(strings.NewReader(text), false)
		return resources, nil
	}
	return k.kubeClient.Build(strings.NewReader(text), validate)
}

// Update patches by three-way merge, custom resources too: a two-way one would
// take a field that a failed revision changed for unchanged.
func (k *reviser) Update(_, target kube.ResourceList, force bool) (*kube.Result, error) {
	if plain := k.work.Style.Plain; plain == nil || !plain.TakeOwnership || k.work.Step.Kind != events.StepApply {
		if err := k.checkOwners(target); err != nil {
			return &kube.Result{}, k.fail(err)
		}
	}
	applied := k.revision.applied()
	var original kube.ResourceList
	for _, info := range target {
		before := *info
		if body := applied[k.objectOf(info)]; body != nil {
			body.SetAPIVersion(info.Mapping.GroupVersionKind.GroupVersion().String())
			before.Object = body
		}
		original.Append(&before)
	}
	result, err := k.UpdateThreeWayMerge(original, target, force)
	if err != nil {
		return result, k.fail(err)
	}
	k.revision.prune() // what it misses stays on record
	return result, nil
}

// applied returns each object with every field that it was given by the
// deployed revision or a later one.
func (r *revision) applied() map[events.Object]*unstructured.Unstructured {
	bodies := map[events.Object]*unstructured.Unstructured{}
	since := r.history.revision(r.history.deployed()).Number
	for _, rel := range r.history.revisions {
		if rel.Version < since {
			continue
		}
		documents, _ := parse(rel.Manifest)
		for _, d := range documents {
			o := r.object(d.Unstructured, rel.Namespace)
			bodies[o] = overlay(bodies[o], d.Unstructured)
		}
	}
	return bodies
}

// overlay returns the union of two versions of an object, or the newer one if
// they cannot be merged.
func overlay(older, newer *unstructured.Unstructured) *unstructured.Unstructured {
	if older == nil {
		return newer
	}
	base, _ := json.Marshal(older)
	patch, _ := json.Marshal(newer)
	var merged []byte
	typed, err := scheme.Scheme.New(newer.GroupVersionKind())
	if err == nil {
		merged, err = strategicpatch.StrategicMergePatch(base, patch, typed)
	} else {
		merged, err = jsonpatch.MergePatch(base, patch)
	}
	union := &unstructured.Unstructured{}
	if err != nil || union.UnmarshalJSON(merged) != nil {
		return newer
	}
	return union
}

// prune deletes the objects that earlier revisions made and the new one lacks.
// It does not wait, since a pod of the old revision may still hold them. Hooks
// stay until the release goes: one may have run only at install.
func (r *revision) prune() (gone []events.Object, lingering bool) {
	gone, doomed, err := r.leftovers()
	for _, found := range doomed {
		_ = r.delete(found)
	}
	return gone, err != nil || len(doomed) > 0
}

// leftovers looks at the objects that earlier revisions made and the new one
// lacks. It returns what it could find out, even with an error.
func (r *revision) leftovers() (gone []events.Object, doomed []finding, errs error) {
	applied := sync.OnceValue(r.applied)
	for _, o := range slices.DeleteFunc(r.inventory(), func(o events.Object) bool { return r.current[o] }) {
		switch found, err := r.inspect(o); {
		case err != nil:
			errs = errors.Join(errs, err)
		case found.fate == absent, found.fate == foreign,
			// It went on record while its kind's scope was unknown, and is there twice.
			r.current[found.Object],
			// A controller has made its own under a name that the chart gave up, annotations and all.
			found.controlled && applied()[o] == nil:
			gone = append(gone, o)
		case found.fate == owned && !found.hook:
			doomed = append(doomed, found)
		}
	}
	return gone, doomed, errs
}
