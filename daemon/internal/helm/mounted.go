package helm

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// The rule in this file is that a claim is not deleted under a workload that stays, whoever asks.

// mountingKinds are searched for workloads that mount a claim. A pod comes last, as its owner's name says more.
var mountingKinds = []schema.GroupVersionResource{
	appsv1.SchemeGroupVersion.WithResource("deployments"), appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	appsv1.SchemeGroupVersion.WithResource("daemonsets"), batchv1.SchemeGroupVersion.WithResource("cronjobs"),
	corev1.SchemeGroupVersion.WithResource("pods"),
}

// maxOwnerDepth ends the climb from a pod to its owners, whose references may form a cycle.
const maxOwnerDepth = 8

// fate is what an operation does with a workload.
type fate int

const (
	staysOn fate = iota
	// goesNow is for the release's own, which the try deletes or gives a new template.
	goesNow
	// goesLater is for those of a release that the operation has yet to uninstall.
	goesLater
	// mayChange is for those of the package's other releases, in a preview.
	mayChange
)

// claimUser is a workload that mounts a claim which is at stake.
type claimUser struct {
	workload
	fate fate
}

// judgeMounts amends the verdict on an object, given the workloads that may mount the claims which would go with it.
func judgeMounts(v dataVerdict, users []claimUser) dataVerdict {
	first := func(f fate) int {
		return slices.IndexFunc(users, func(u claimUser) bool {
			return u.fate == f && !u.isOf(v.scaledDown) && slices.ContainsFunc(v.claims, u.mounts)
		})
	}
	if i := first(staysOn); i >= 0 {
		v.holds, v.stays, v.mounted = fmt.Sprintf("%s, which %s mounts", v.holds, users[i].name()), true, true
	} else if i := first(mayChange); i >= 0 {
		v.holds = fmt.Sprintf("%s, unless %s still mounts it by then", v.holds, users[i].name())
	}
	v.lingers = first(goesLater) >= 0
	return v
}

// isOf reports whether the user is a StatefulSet, or a pod that the set has or would adopt.
func (u claimUser) isOf(set events.Object) bool {
	_, numbered := ordinalAfter(set.Name, u.GetName())
	return u.name() == set || u.GetKind() == "Pod" && numbered
}

// keepMounted applies [judgeMounts] to some verdicts. It asks the cluster only about claims that would be deleted.
func (w *work) keepMounted(verdicts ...*dataVerdict) error {
	verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(v *dataVerdict) bool { return len(v.claims) == 0 })
	if len(verdicts) == 0 {
		return nil
	}
	atStake := map[string][]events.Object{}
	for _, v := range verdicts {
		for _, claim := range v.claims {
			if v.loses() {
				atStake[claim.Namespace] = append(atStake[claim.Namespace], claim)
			}
		}
	}
	var users []claimUser
	remaining := w.workloadsOf(w.remaining())
	for _, own := range remaining {
		users = append(users, claimUser{own, staysOn})
	}
	for namespace, claims := range atStake {
		live, err := w.listWorkloads(namespace)
		if err != nil {
			return err
		}
		for _, candidate := range live {
			if !slices.ContainsFunc(claims, candidate.mounts) {
				continue
			}
			fate, err := w.fateOf(candidate, remaining)
			if err != nil {
				return err
			}
			users = append(users, claimUser{candidate, fate})
		}
	}
	for _, v := range verdicts {
		*v = judgeMounts(*v, users)
	}
	return nil
}

// listWorkloads returns the workloads of a namespace that are not being deleted, of the kinds that the user may list.
func (w *work) listWorkloads(namespace string) (all []workload, err error) {
	for _, resource := range mountingKinds {
		var list *unstructured.UnstructuredList
		err := cluster.Retry(w.ctx, func() (err error) {
			list, err = w.Clients.Dynamic.Resource(resource).Namespace(namespace).List(w.ctx, metav1.ListOptions{})
			return err
		})
		if apierrors.IsForbidden(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("look for %s that mount stored data: %w", resource.Resource, err)
		}
		for i := range list.Items {
			if found, ok := asWorkload(&list.Items[i]); ok && found.GetDeletionTimestamp() == nil {
				all = append(all, found)
			}
		}
	}
	return all, nil
}

// fateOf says what becomes of a live workload, given those of the revision that the release is left with.
func (w *work) fateOf(live workload, remaining []workload) (fate, error) {
	root, err := w.rootOf(live.Unstructured)
	if root == nil {
		return goesNow, err
	}
	name, annotations := nameOf(root), root.GetAnnotations()
	by := owner(annotations)
	own := by == w.Step.Release.String() || by == "" && isHook(annotations) && slices.Contains(w.inventory(), name)
	switch {
	case own && slices.ContainsFunc(remaining, func(next workload) bool { return next.name() == name }):
		return goesNow, nil // its new template speaks for it
	case isKept(annotations), own && w.listedBy(w.remaining())[name]:
		return staysOn, nil
	case own:
		return goesNow, nil
	case w.Operation == "" && root.GetLabels()[packageLabel] == w.Key.Package:
		return mayChange, nil
	}
	for release := range w.Following {
		if by == release.String() {
			return goesLater, nil
		}
	}
	return staysOn, nil
}

// rootOf returns the highest of an object and its owners that a chart has made, or else the object
// itself. It returns nil if an owner is gone or going, as the garbage collector then deletes the object.
func (w *work) rootOf(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	root := obj
	for range maxOwnerDepth {
		above, ok := ownerAbove(obj)
		if !ok {
			break
		}
		live, err := w.fetch(&health.Subject{Object: above})
		if live == nil && above.Kind == "Deployment" && obj.GetKind() == "Pod" {
			// Other controllers than a Deployment's name their ReplicaSets alike.
			above.Kind, above.Name = "ReplicaSet", obj.GetOwnerReferences()[0].Name
			live, err = w.fetch(&health.Subject{Object: above})
		}
		if apierrors.IsForbidden(err) {
			break
		} else if live == nil || live.GetDeletionTimestamp() != nil {
			return nil, err
		}
		obj = live
		if owner(obj.GetAnnotations()) != "" || isHook(obj.GetAnnotations()) {
			root = obj
		}
	}
	return root, nil
}

// ownerAbove names an object's first owner. It passes over a Deployment's ReplicaSet, which the user may have no right to read.
func ownerAbove(obj *unstructured.Unstructured) (events.Object, bool) {
	references := obj.GetOwnerReferences()
	if len(references) == 0 {
		return events.Object{}, false
	}
	first := references[0]
	above := events.Object{Group: schema.FromAPIVersionAndKind(first.APIVersion, first.Kind).Group, Kind: first.Kind, Namespace: obj.GetNamespace(), Name: first.Name}
	if name, hashed := strings.CutSuffix(first.Name, "-"+obj.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey]); hashed && first.Kind == "ReplicaSet" {
		above.Kind, above.Name = "Deployment", name
	}
	return above, true
}
