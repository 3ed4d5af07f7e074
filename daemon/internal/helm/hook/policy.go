package hook

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/kube/podlog"
)

// deletePolicies say when a hook may be deleted.
type deletePolicies []release.HookDeletePolicy

func policiesOf(hook *release.Hook) deletePolicies { return hook.DeletePolicies }

// annotatedPolicies reads the policies from a live object.
func annotatedPolicies(annotations map[string]string) deletePolicies {
	return annotatedWords[release.HookDeletePolicy](annotations, release.HookDeleteAnnotation)
}

// annotatedWords reads the list in an annotation, as Helm does from a template. It returns nil only if the annotation is missing.
func annotatedWords[Word ~string](annotations map[string]string, key string) (words []Word) {
	if text, ok := annotations[key]; ok {
		for word := range strings.SplitSeq(text, ",") {
			words = append(words, Word(strings.ToLower(strings.TrimSpace(word))))
		}
	}
	return words
}

// logPolicy says for which outcomes the log of a hook's object is shown: those that are named, or all if there is no annotation.
// The object's own annotation comes first, since a record that an older Helm wrote has no such policies. The
// recorded ones are for the items of a List, which is annotated in their place.
func logPolicy(annotations map[string]string, recorded []release.HookOutputLogPolicy) podlog.Policy {
	named := annotatedWords[release.HookOutputLogPolicy](annotations, release.HookOutputLogAnnotation)
	if named == nil {
		named = recorded
	}
	return podlog.Policy{
		OnSuccess: len(named) == 0 || slices.Contains(named, release.HookOutputOnSucceeded),
		OnFailure: len(named) == 0 || slices.Contains(named, release.HookOutputOnFailed),
	}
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
