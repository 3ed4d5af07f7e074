package data

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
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
	// mayChange is for those of the package's other releases, live or planned, in a preview.
	mayChange
)

// claimUser is a workload that mounts a claim which is at stake.
type claimUser struct {
	Workload
	fate fate
}

// judgeMounts amends the verdict on an object, given the workloads that may mount the claims which would go with it.
func judgeMounts(v Verdict, users []claimUser) Verdict {
	first := func(f fate) int {
		return slices.IndexFunc(users, func(u claimUser) bool {
			return u.fate == f && !u.isOf(v.scaledDown) && slices.ContainsFunc(v.claims, u.mounts)
		})
	}
	if i := first(staysOn); i >= 0 {
		v.Holds, v.Stays, v.mounted = fmt.Sprintf("%s, which %s mounts", v.Holds, users[i].name()), true, true
	} else if i := first(mayChange); i >= 0 {
		v.Holds = fmt.Sprintf("%s, unless %s mounts it by then", v.Holds, users[i].name())
	}
	v.Lingers = first(goesLater) >= 0
	return v
}

// isOf reports whether the user is a StatefulSet, or a pod that the set has or would adopt.
func (u claimUser) isOf(set events.Object) bool {
	_, numbered := ordinalAfter(set.Name, u.GetName())
	return u.name() == set || u.GetKind() == "Pod" && numbered
}

// keepMounted applies [judgeMounts] to some items. It asks the cluster only about claims that would be deleted.
func (g Guard) keepMounted(ctx context.Context, items []Item) error {
	if !slices.ContainsFunc(items, func(item Item) bool { return len(item.claims) > 0 }) {
		return nil
	}
	atStake := map[string][]events.Object{}
	for _, item := range items {
		for _, claim := range item.claims {
			if item.Loses() {
				atStake[claim.Namespace] = append(atStake[claim.Namespace], claim)
			}
		}
	}
	var users []claimUser
	_, remaining := g.Remaining()
	for _, own := range remaining {
		users = append(users, claimUser{own, staysOn})
	}
	if g.Planned != nil && len(atStake) > 0 {
		for _, planned := range g.Planned() {
			users = append(users, claimUser{planned, mayChange})
		}
	}
	for namespace, claims := range atStake {
		live, err := g.listWorkloads(ctx, namespace)
		if err != nil {
			return err
		}
		for _, candidate := range live {
			if !slices.ContainsFunc(claims, candidate.mounts) {
				continue
			}
			fate, err := g.fateOf(ctx, candidate)
			if err != nil {
				return err
			}
			users = append(users, claimUser{candidate, fate})
		}
	}
	for i := range items {
		items[i].Verdict = judgeMounts(items[i].Verdict, users)
	}
	return nil
}

// listWorkloads returns the workloads of a namespace that are not being deleted, of the kinds that the user may list.
func (g Guard) listWorkloads(ctx context.Context, namespace string) (all []Workload, _ error) {
	for _, resource := range mountingKinds {
		items, err := g.Cluster.List(ctx, resource, namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("look for %s that mount stored data: %w", resource.Resource, err)
		}
		for i := range items {
			if found, ok := AsWorkload(&items[i]); ok && found.GetDeletionTimestamp() == nil {
				all = append(all, found)
			}
		}
	}
	return all, nil
}

// fateOf says what becomes of a live workload.
func (g Guard) fateOf(ctx context.Context, live Workload) (fate, error) {
	root, err := g.rootOf(ctx, live.Unstructured)
	if root == nil {
		return goesNow, err
	}
	listed, remaining := g.Remaining()
	name, annotations := object.NameOf(root), root.GetAnnotations()
	by := manifest.Owner(annotations)
	own := by == g.Release.String() || by == "" && manifest.IsHook(annotations) && g.Own()[name]
	switch {
	case own && slices.ContainsFunc(remaining, func(next Workload) bool { return next.name() == name }):
		return goesNow, nil // its new template speaks for it
	case manifest.IsKept(annotations), own && listed[name]:
		return staysOn, nil
	case own:
		return goesNow, nil
	case g.PreviewOf != "" && root.GetLabels()[manifest.PackageLabel] == g.PreviewOf:
		return mayChange, nil
	case slices.ContainsFunc(g.UninstalledLater(), func(later events.Release) bool { return by == later.String() }):
		return goesLater, nil
	}
	return staysOn, nil
}

// rootOf returns the highest of an object and its owners that a chart has made, or else the object
// itself. It returns nil if an owner is gone or going, as the garbage collector then deletes the object.
func (g Guard) rootOf(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	root := obj
	for range maxOwnerDepth {
		above, ok := ownerAbove(obj)
		if !ok {
			break
		}
		owner, err := g.Cluster.Find(ctx, above)
		if owner.Seen == nil && above.Kind == "Deployment" && obj.GetKind() == "Pod" {
			// Other controllers than a Deployment's name their ReplicaSets alike.
			above.Kind, above.Name = "ReplicaSet", obj.GetOwnerReferences()[0].Name
			owner, err = g.Cluster.Find(ctx, above)
		}
		if apierrors.IsForbidden(err) {
			break
		} else if owner.Seen == nil || owner.Seen.GetDeletionTimestamp() != nil {
			return nil, err
		}
		obj = owner.Seen
		if manifest.Owner(obj.GetAnnotations()) != "" || manifest.IsHook(obj.GetAnnotations()) {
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
