package data

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Workload is a pod, or an object with a template for pods.
type Workload struct {
	*unstructured.Unstructured
	pod corev1.PodSpec
}

// AsWorkload reads the spec of an object's pods, and reports whether it has one.
func AsWorkload(obj *unstructured.Unstructured) (Workload, bool) {
	for _, pod := range object.PodPlaces(obj) {
		w, spec := Workload{Unstructured: obj}, object.Child(pod, "spec")
		if spec["containers"] != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &w.pod) == nil {
			return w, true
		}
	}
	return Workload{}, false
}

func (w Workload) name() events.Object { return object.NameOf(w.Unstructured) }

// namedClaims returns the claims that the workload's pods mount by name.
func (w Workload) namedClaims() (claims []events.Object) {
	for _, volume := range w.pod.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			claims = append(claims, events.Object{Kind: claimKind, Namespace: w.GetNamespace(), Name: source.ClaimName})
		}
	}
	return claims
}

// HoldsClaims reports whether the workload's pods mount any claim.
func (w Workload) HoldsClaims() bool { return len(w.namedClaims()) > 0 || MakesClaims(w.Unstructured) }

// Makes reports whether a claim is named for one of the workload's templates.
func (w Workload) Makes(claim events.Object) bool {
	_, found := claimOrdinal(w.Unstructured, claim)
	return found
}

func (w Workload) mounts(claim events.Object) bool {
	return w.Makes(claim) || slices.Contains(w.namedClaims(), claim)
}

// reads reports whether the workload's containers get a Secret through their environment or a volume.
func (w Workload) reads(secret events.Object) bool {
	var names []string
	for _, container := range slices.Concat(w.pod.InitContainers, w.pod.Containers) {
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				names = append(names, from.SecretKeyRef.Name)
			}
		}
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				names = append(names, from.SecretRef.Name)
			}
		}
	}
	for _, volume := range w.pod.Volumes {
		if volume.Secret != nil {
			names = append(names, volume.Secret.SecretName)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	return secret.Namespace == w.GetNamespace() && slices.Contains(names, secret.Name)
}

// StorageLost names the claims and volumes that one revision's objects are, make or mount, and another's do not.
func StorageLost(before, after []object.Document) []string {
	kept := storageOf(after)
	return slices.DeleteFunc(storageOf(before), func(name string) bool { return slices.Contains(kept, name) })
}

// storageOf names the claims and volumes that some objects are, make or mount.
func storageOf(objects []object.Document) (names []string) {
	for _, d := range objects {
		if IsStore(object.NameOf(d.Unstructured)) {
			names = append(names, d.GetKind()+" "+d.GetName())
		}
		for _, template := range claimTemplates(d.Unstructured) {
			names = append(names, fmt.Sprintf("the claims %s-%s-*", template, d.GetName()))
		}
		for _, pod := range object.PodPlaces(d.Unstructured) {
			volumes, _ := object.Child(pod, "spec")["volumes"].([]any)
			for _, entry := range volumes {
				volume, _ := entry.(object.Fields)
				if claim, ok := object.Child(volume, "persistentVolumeClaim")["claimName"].(string); ok {
					names = append(names, claimKind+" "+claim)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
