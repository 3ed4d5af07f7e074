package hook

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/kube/object"
)

// deletePolicies say when a hook may be deleted.
type deletePolicies []release.HookDeletePolicy

func policiesOf(hook *release.Hook) deletePolicies { return hook.DeletePolicies }

// annotatedPolicies reads the policies from a live object, as Helm does from a template.
func annotatedPolicies(annotations map[string]string) (policies deletePolicies) {
	if text, ok := annotations[release.HookDeleteAnnotation]; ok {
		for word := range strings.SplitSeq(text, ",") {
			policies = append(policies, release.HookDeletePolicy(strings.ToLower(strings.TrimSpace(word))))
		}
	}
	return policies
}

// allow reports whether the policies include one. None means before-hook-creation.
func (p deletePolicies) allow(policy release.HookDeletePolicy) bool {
	return slices.Contains(p, policy) || len(p) == 0 && policy == release.HookBeforeHookCreation
}

// RunsToCompletion reports whether a hook of some kind is waited for until it has ended.
func RunsToCompletion(kind string) bool { return kind == "Job" || kind == "Pod" }

// mayHoldData is true of storage and Secrets, and of the kinds that may own those.
func mayHoldData(obj *unstructured.Unstructured) bool {
	o := object.NameOf(obj)
	return data.IsStore(o) || o.Kind == "Secret" || data.IsStatefulSet(o) || object.IsCustom(o)
}

// isPermanent is true of the kinds that no policy deletes, as other objects would go with them.
func isPermanent(kind string) bool { return kind == "CustomResourceDefinition" || kind == "Namespace" }

// WhyKept says why a removal leaves one of the release's hook objects, or
// returns "" for one that holds no data and that the chart treats as disposable.
func WhyKept(live *unstructured.Unstructured) string {
	policies := annotatedPolicies(live.GetAnnotations())
	switch {
	case RunsToCompletion(live.GetKind()), policies.allow(release.HookSucceeded):
		return ""
	case mayHoldData(live):
		return "a hook that may hold data"
	case !policies.allow(release.HookBeforeHookCreation):
		return "a hook that its delete policy keeps"
	}
	return ""
}
