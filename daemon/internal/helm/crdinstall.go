package helm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/decklog/decklog/events"
)

// crdDocuments returns what can be read of the crds folders of a chart, which may be nil, and of its subcharts.
func crdDocuments(loaded *chart.Chart) ([]document, error) {
	if loaded == nil {
		return nil, nil
	}
	files := loaded.CRDObjects()
	documents, errs := make([][]document, len(files)), make([]error, len(files))
	sideBySide(len(files), func(i int) { documents[i], errs[i] = parseFrom(files[i].Filename, string(files[i].File.Data)) })
	return slices.Concat(documents...), firstOf(errs)
}

// installCRDs writes the objects of the chart's crds folders that [revision.crdsToWrite] gives, and reports whether there were any.
func (r *revision) installCRDs() (bool, error) {
	targets, err := r.crdsToWrite()
	if err != nil || len(targets) == 0 {
		return false, err
	}
	var objects []events.Object
	for _, t := range targets {
		objects = append(objects, t.Object)
	}
	if err := r.announce(objects); err != nil {
		return false, err
	}
	if err := r.Proceed(); err != nil {
		return false, err
	}
	if err := (objectWriter{work: r.work, method: r.method}).writeAll(targets); err != nil {
		return false, fmt.Errorf("%w; --skip-crds leaves out the crds folder", err)
	}
	r.reportCRDs(targets)
	return true, r.awaitReady(r.awaitServed(targets))
}

// establishing is how long new CRDs are looked for in discovery, before they are asked why they are not there.
const establishing = 5 * time.Second

// awaitServed returns the targets that are not new CRDs which discovery has come to show. It shows only
// established ones, and to watch large CRDs instead would load the server while it works on them.
func (w *work) awaitServed(targets []*target) []*target {
	isNew := func(t *target) bool { return isCRD(t.Object) && t.created }
	_ = wait.PollUntilContextTimeout(w.ctx, discoveryPoll, establishing, true, func(context.Context) (bool, error) {
		w.Clients.Mapper.Reset()
		targets = slices.DeleteFunc(targets, func(t *target) bool { return isNew(t) && w.serves(t) })
		i := slices.IndexFunc(targets, isNew)
		if i >= 0 {
			w.Waiting(targets[i].String() + " (not established)")
		}
		return i < 0, nil
	})
	return targets
}

// serves reports whether a CRD's kind is served, and not by another that has the same kind.
func (w *work) serves(crd *target) bool {
	mapping, err := w.Clients.Mapper.RESTMapping(definedKind(crd.want))
	return err == nil && mapping.Resource.GroupResource().String() == crd.Name
}

// crdsToWrite returns the objects of the chart's crds folders that are missing. As in Helm 4 and Zarf,
// a CRD that differs is updated only by an install that applies on the server. It warns of the others.
func (r *revision) crdsToWrite() ([]*target, error) {
	if r.Style.Plain != nil && r.Style.Plain.SkipCRDs {
		return nil, nil
	}
	documents, err := r.shipped()
	if err != nil {
		return nil, err
	}
	targets, err := r.work.targets(documents)
	if err != nil {
		return nil, err
	}
	upgrades := r.installation.upgrades()
	var toWrite []*target
	var staying []events.Object
	r.outdated = map[schema.GroupKind]events.Object{}
	for i, err := range each(targets, func(t *target) error { return r.persist(func() error { return r.read(t) }) }) {
		t := targets[i]
		r.unowned[t.Object] = isCRD(t.Object) && err == nil && (t.Seen == nil || owner(t.Seen.GetAnnotations()) == "")
		switch {
		case upgrades && apierrors.IsForbidden(err): // Helm would not have looked
		case err != nil:
			return nil, err
		case t.Seen == nil:
			toWrite = append(toWrite, t)
		case !isCRD(t.Object) || sameDefinition(t.want, t.Seen):
		case !upgrades && r.method == serverSide && owner(t.Seen.GetAnnotations()) == "":
			toWrite = append(toWrite, t)
		default:
			staying = append(staying, t.Object)
			r.outdated[definedKind(t.want)] = t.Object
		}
	}
	if len(staying) > 0 {
		r.Warn(fmt.Sprintf("release %s: the chart's crds folder has another version of %s, and the cluster's stays; to update it, run `kubectl apply --server-side -f` on that folder",
			r.Step.Release, enumerate(staying)))
	}
	return toWrite, nil
}

func (r *revision) reportCRDs(written []*target) {
	var created, updated []events.Object
	for _, t := range written {
		if t.created {
			created = append(created, t.Object)
		} else {
			updated = append(updated, t.Object)
		}
	}
	for i, objects := range [][]events.Object{created, updated} {
		if len(objects) > 0 {
			r.Notice(fmt.Sprintf("release %s: %s %s from the chart's crds folder", r.Step.Release, []string{"installed", "updated"}[i], enumerate(objects)))
		}
	}
}

// sameDefinition reports whether two CRDs define the same resources.
func sameDefinition(a, b *unstructured.Unstructured) bool {
	var specs []apiextensionsv1.CustomResourceDefinitionSpec
	for _, obj := range []*unstructured.Unstructured{a, b} {
		var crd apiextensionsv1.CustomResourceDefinition
		if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &crd) != nil {
			return false
		}
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&crd)
		crd.Spec.Conversion.Webhook = nil // operators fill that in
		specs = append(specs, crd.Spec)
	}
	return equality.Semantic.DeepEqual(specs[0], specs[1])
}

// ships reports whether an object is in the chart's crds folders.
func (r *revision) ships(o events.Object) bool {
	documents, _ := r.shipped()
	return slices.Contains(r.objects(documents, ""), o)
}
