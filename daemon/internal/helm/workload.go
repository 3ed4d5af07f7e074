package helm

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/decklog/decklog/events"
)

// workload is a pod, or an object with a template for pods.
type workload struct {
	*unstructured.Unstructured
	pod corev1.PodSpec
}

// podPlaces returns the parts of an object that may describe a pod: itself, its template, and its jobs' template.
func podPlaces(obj *unstructured.Unstructured) []fields {
	return []fields{obj.Object, child(obj.Object, "spec", "template"), child(obj.Object, "spec", "jobTemplate", "spec", "template")}
}

// asWorkload reads the spec of an object's pods, and reports whether it has one.
func asWorkload(obj *unstructured.Unstructured) (workload, bool) {
	for _, pod := range podPlaces(obj) {
		w, spec := workload{Unstructured: obj}, child(pod, "spec")
		if spec["containers"] != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &w.pod) == nil {
			return w, true
		}
	}
	return workload{}, false
}

// workloadsOf returns the workloads of a revision, which may be nil, less its hooks.
func (c *Client) workloadsOf(rel *release.Release) (all []workload) {
	if rel == nil {
		return nil
	}
	for _, text := range split(rel.Manifest) {
		if !strings.Contains(text, "containers") {
			continue
		}
		documents, _ := parse(text)
		for _, d := range documents {
			if w, ok := asWorkload(d.Unstructured); ok {
				w.SetNamespace(c.object(d.Unstructured, rel.Namespace).Namespace)
				all = append(all, w)
			}
		}
	}
	return all
}

func (w workload) name() events.Object { return nameOf(w.Unstructured) }

// namedClaims returns the claims that the workload's pods mount by name.
func (w workload) namedClaims() (claims []events.Object) {
	for _, volume := range w.pod.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			claims = append(claims, events.Object{Kind: claimKind, Namespace: w.GetNamespace(), Name: source.ClaimName})
		}
	}
	return claims
}

func (w workload) holdsClaims() bool {
	return len(w.namedClaims())+len(claimTemplates(w.Unstructured)) > 0
}

// makes reports whether a claim is named for one of the workload's templates.
func (w workload) makes(claim events.Object) bool {
	_, found := claimOrdinal(w.Unstructured, claim)
	return found
}

func (w workload) mounts(claim events.Object) bool {
	return w.makes(claim) || slices.Contains(w.namedClaims(), claim)
}

// reads reports whether the workload's containers get a Secret through their environment or a volume.
func (w workload) reads(secret events.Object) bool {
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
