package manifest

import (
	"cmp"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// The annotations that say whose an object is. Helm sets none on hooks.
const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	HookOfAnnotation           = "decklog.dev/hook-of"
)

// KeepAnnotation, with the value Keep, spares an object from being deleted with its release.
const (
	KeepAnnotation = kube.ResourcePolicyAnno
	Keep           = kube.KeepPolicy
)

const (
	// ManagedByLabel is "Helm" on the objects of a release.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// Selector selects the objects of all releases.
	Selector = ManagedByLabel + "=Helm"
	// PackageLabel names the package that an object belongs to.
	PackageLabel = "zarf.dev/package"
	// AgentLabel tells Zarf's agent whether to rewrite the images of an object, or of a namespace's.
	AgentLabel = "zarf.dev/agent"
)

// UnmarkPatch is the merge patch that undoes [MarkOwned].
var UnmarkPatch = fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null,%q:null},"labels":{%q:null}}}`,
	releaseNameAnnotation, releaseNamespaceAnnotation, ManagedByLabel)

// MarkOwned gives an object the metadata by which Helm knows it for a release's.
func MarkOwned(obj *unstructured.Unstructured, name events.Release) {
	object.AddLabels(obj.Object, map[string]string{ManagedByLabel: "Helm"})
	object.AddAnnotations(obj.Object, map[string]string{releaseNameAnnotation: name.Name, releaseNamespaceAnnotation: name.Namespace})
}

// MarkedRelease returns the release that Helm's own annotations give an object to, or zero.
func MarkedRelease(annotations map[string]string) events.Release {
	return events.Release{Namespace: annotations[releaseNamespaceAnnotation], Name: annotations[releaseNameAnnotation]}
}

// Owner returns the release that an object or a hook belongs to by its annotations, as NAMESPACE/NAME, or "".
func Owner(annotations map[string]string) string {
	if marked := MarkedRelease(annotations); marked.Name != "" {
		return marked.Namespace + "/" + marked.Name
	}
	return annotations[HookOfAnnotation]
}

// IsHook reports whether an object's annotations make it a hook.
func IsHook(annotations map[string]string) bool {
	return annotations[release.HookAnnotation] != "" && annotations[releaseNameAnnotation] == ""
}

// IsKept reports whether an object's annotations ask for it to outlive its release.
func IsKept(annotations map[string]string) bool {
	return strings.EqualFold(strings.TrimSpace(annotations[KeepAnnotation]), Keep)
}

// LabelForPackage marks an object as a package's, and its pod template if that has labels.
func LabelForPackage(obj *unstructured.Unstructured, key events.Key) {
	labels := map[string]string{PackageLabel: key.Package}
	if key.Override != "" {
		labels["zarf.dev/namespace-override"] = key.Override
	}
	object.AddLabels(obj.Object, labels)
	template := object.Child(obj.Object, "spec", "template")
	if object.Child(template, "metadata", "labels") != nil {
		object.AddLabels(template, labels)
	}
}

// IgnoreAgent marks an object, and the pods that it makes, for Zarf's agent to leave alone.
func IgnoreAgent(obj *unstructured.Unstructured) {
	labels := map[string]string{AgentLabel: "ignore"}
	object.AddLabels(obj.Object, labels)
	for _, pod := range object.PodPlaces(obj) {
		if object.Child(pod, "spec")["containers"] != nil {
			object.AddLabels(pod, labels)
		}
	}
}

// ConnectStrings finds the Services that `zarf connect` can reach. They go on record, so what is known to be secret in them is masked.
func (m Manifest) ConnectStrings(redactor *redact.Redactor) map[string]events.Connect {
	const nameKey = "zarf.dev/connect-name"
	found := map[string]events.Connect{}
	for _, d := range m.Mentioning(nameKey) {
		annotations := d.GetAnnotations()
		if name := cmp.Or(d.GetLabels()[nameKey], annotations[nameKey]); name != "" && d.GetKind() == "Service" {
			found[name] = events.Connect{
				Description: redactor.Secrets(annotations["zarf.dev/connect-description"]), URL: redactor.Secrets(annotations["zarf.dev/connect-url"]),
			}
		}
	}
	return found
}
