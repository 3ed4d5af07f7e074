package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// objectState is how an object on record stands in the cluster.
type objectState int

const (
	absent objectState = iota
	// owned objects are the release's to delete.
	owned
	// kept objects stay by policy.
	kept
	// foreign objects have passed to another release.
	foreign
)

// Some reasons for which an object is kept.
const (
	keptByPolicy = "helm.sh/resource-policy: keep"
	keptAsCRD    = "CRDs from crds/ and hooks stay"
)

// finding is an object as the cluster has it.
type finding struct {
	health.Subject
	state objectState
	hook  bool
	// terminating is set once its deletion has been asked for.
	terminating bool
	// controlled is set if another object is its controller.
	controlled bool
	// why says why the object is kept or foreign.
	why string
	// data is set once it has been weighed for deletion.
	data dataVerdict
}

// inventory lists each object that the ledger or any revision has, in the order
// of deletion.
func (w *work) inventory() []events.Object {
	set := setOf(slices.Concat(w.Objects, w.KeptData))
	for _, rel := range w.history.revisions {
		maps.Copy(set, w.listedBy(rel))
		for _, hook := range rel.Hooks {
			maps.Copy(set, w.objectsIn(hook.Manifest, rel.Namespace))
		}
	}
	return slices.SortedFunc(maps.Keys(set), func(a, b events.Object) int {
		return cmp.Or(
			cmp.Compare(slices.Index(releaseutil.UninstallOrder, a.Kind), slices.Index(releaseutil.UninstallOrder, b.Kind)),
			cmp.Compare(a.String(), b.String()))
	})
}

// inspectEach inspects objects side by side.
func (w *work) inspectEach(objects []events.Object) ([]finding, []error) {
	findings, errs := make([]finding, len(objects)), make([]error, len(objects))
	sideBySide(len(objects), func(i int) { findings[i], errs[i] = w.inspect(objects[i]) })
	return findings, errs
}

// inspect looks an object up and decides its state.
func (w *work) inspect(o events.Object) (finding, error) {
	f := finding{Subject: health.Subject{Object: o}}
	if o.Group == "" && o.Kind == "Namespace" {
		f.state, f.why = kept, "namespaces stay"
		return f, nil
	}
	live, err := w.fetch(&f.Subject)
	if apierrors.IsForbidden(err) && w.isSurplusClaim(o) { // a chart with a StatefulSet needs no rights to claims
		f.state, f.why = kept, "stored data that you may not read"
		return f, nil
	} else if live == nil {
		return f, err
	}

	f.Seen, f.controlled = live, metav1.GetControllerOf(live) != nil
	annotations := live.GetAnnotations()
	f.UID, f.hook, f.terminating = live.GetUID(), isHook(annotations), live.GetDeletionTimestamp() != nil
	switch by := owner(annotations); {
	case by != "" && by != w.Step.Release.String():
		f.state, f.why = foreign, "it belongs to release "+by
	case isKept(annotations):
		f.state, f.why = kept, keptByPolicy
	case o.Kind == "CustomResourceDefinition" && (by == "" || f.hook):
		f.state, f.why = kept, keptAsCRD
	case by == "" && !f.hook:
		f.state, f.why = kept, "it does not carry the release's annotations"
	default:
		f.state = owned
	}
	return f, nil
}

// fetch returns an object, or nil if it is definitely not there, and fills in
// how to reach it. A 404 that is about the API version and not about the
// object only means that discovery is out of date.
func (w *work) fetch(s *health.Subject) (live *unstructured.Unstructured, err error) {
	err = retry.OnError(wait.Backoff{Duration: discoveryPoll, Steps: int(discoveryLag / discoveryPoll)}, apierrors.IsNotFound, func() error {
		mapping, err := w.Clients.Mapping(kindOf(s.Object))
		if mapping == nil {
			return err
		}
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			s.Namespace = ""
		}
		s.Client = w.Clients.Dynamic.Resource(mapping.Resource).Namespace(s.Namespace)
		live, err = s.Client.Get(w.ctx, s.Name, metav1.GetOptions{})
		if isAbsence(err) {
			return nil
		} else if apierrors.IsNotFound(err) {
			w.Clients.Mapper.Reset()
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look for %s: %w", s.Object, err)
	}
	return live, nil
}

func isAbsence(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

// Remains reports whether a release still has any of the objects. Hooks do not
// count, since Helm's own uninstall leaves them.
func (c *Client) Remains(ctx context.Context, name events.Release, objects []events.Object) (bool, error) {
	w := &work{Client: c, Try: Try{Step: events.Step{StepRef: events.StepRef{Release: name}}}, ctx: ctx}
	for _, o := range objects {
		if f, err := w.inspect(o); err != nil || f.state == owned && !f.hook && !f.terminating {
			return err == nil, err
		}
	}
	return false, nil
}

// patch changes an object outside of any apply.
func (w *work) patch(f finding, patchType types.PatchType, patch []byte) error {
	return cluster.Retry(w.ctx, func() error {
		_, err := f.Client.Patch(w.ctx, f.Name, patchType, patch, metav1.PatchOptions{FieldManager: w.FieldManager})
		return err
	})
}

func (w *work) annotate(f finding, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	if err := w.patch(f, types.MergePatchType, patch); err != nil {
		return fmt.Errorf("annotate %s: %w", f.Object, err)
	}
	return nil
}

// listedBy returns the objects of a revision, which may be nil, less its hooks.
func (c *Client) listedBy(rel *release.Release) map[events.Object]bool {
	if rel == nil {
		return nil
	}
	return c.objectsIn(rel.Manifest, rel.Namespace)
}

// objectsIn names what can be read of a manifest's objects. It holds one at a time, as all of them can take many megabytes.
func (c *Client) objectsIn(manifest, namespace string) map[events.Object]bool {
	set := map[events.Object]bool{}
	for _, text := range split(manifest) {
		documents, _ := parse(text)
		maps.Copy(set, setOf(c.objects(documents, namespace)))
	}
	return set
}

// isCustom reports whether a kind is not one of Kubernetes' own.
func isCustom(o events.Object) bool {
	return !scheme.Scheme.IsGroupRegistered(o.Group) && o.Group != "apiregistration.k8s.io"
}

func kindOf(o events.Object) schema.GroupKind { return schema.GroupKind{Group: o.Group, Kind: o.Kind} }
