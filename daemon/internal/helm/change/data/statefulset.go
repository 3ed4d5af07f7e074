package data

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// retentionPolicy returns what a StatefulSet does with its claims whenDeleted or whenScaled.
func retentionPolicy(set *unstructured.Unstructured, when string) string {
	policy, _, _ := unstructured.NestedString(set.Object, "spec", "persistentVolumeClaimRetentionPolicy", when)
	return cmp.Or(policy, "Retain")
}

// claimTemplates returns the names of a StatefulSet's templates for claims.
func claimTemplates(set *unstructured.Unstructured) (names []string) {
	templates, _ := object.Child(set.Object, "spec")["volumeClaimTemplates"].([]any)
	for _, entry := range templates {
		template, _ := entry.(object.Fields)
		name, _ := object.Child(template, "metadata")["name"].(string)
		names = append(names, name)
	}
	return names
}

// claimOrdinal returns the ordinal of the StatefulSet's pod that a claim is named for, if there is one.
func claimOrdinal(set *unstructured.Unstructured, claim events.Object) (ordinal int64, found bool) {
	if claim.Kind != claimKind || claim.Namespace != set.GetNamespace() {
		return 0, false
	}
	for _, template := range claimTemplates(set) {
		if ordinal, found := ordinalAfter(template+"-"+set.GetName(), claim.Name); found {
			return ordinal, true
		}
	}
	return 0, false
}

// ordinalAfter returns the number in a name of the form PREFIX-NUMBER, if it has that form.
func ordinalAfter(prefix, name string) (ordinal int64, found bool) {
	suffix, prefixed := strings.CutPrefix(name, prefix+"-")
	ordinal, err := strconv.ParseInt(suffix, 10, 64)
	return ordinal, prefixed && err == nil
}

// ordinals returns the first ordinal of a StatefulSet's pods, and the one after the last.
func ordinals(set *unstructured.Unstructured) (start, end int64) {
	start, _, _ = unstructured.NestedInt64(set.Object, "spec", "ordinals", "start")
	replicas, given, _ := unstructured.NestedInt64(set.Object, "spec", "replicas")
	if !given {
		replicas = 1
	}
	return start, start + replicas
}

// losesPods reports whether a StatefulSet has pods that it will not have after a write.
func losesPods(live, after *unstructured.Unstructured) bool {
	oldStart, oldEnd := ordinals(live)
	start, end := ordinals(after)
	pods, _, _ := unstructured.NestedInt64(live.Object, "status", "replicas")
	return start > oldStart || end < oldEnd || pods > end-start
}

// DeletesWhenScaled reports whether a StatefulSet deletes the claims of the pods that it gives up.
func DeletesWhenScaled(set *unstructured.Unstructured) bool {
	return retentionPolicy(set, "whenScaled") == "Delete" && len(claimTemplates(set)) > 0
}

// RetainsWhenScaled reports whether an object has that policy, which is the default.
func RetainsWhenScaled(set *unstructured.Unstructured) bool {
	return retentionPolicy(set, "whenScaled") == "Retain"
}

// MakesClaims reports whether a StatefulSet has templates for claims.
func MakesClaims(set *unstructured.Unstructured) bool { return len(claimTemplates(set)) > 0 }

// Retain gives a StatefulSet the policy under which scaling down deletes no claim.
func Retain(set *unstructured.Unstructured) error {
	return unstructured.SetNestedField(set.Object, "Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
}
