package guarantee

import (
	"cmp"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/events"
)

// checkData reports the writes that cost a claim or a volume although nobody had asked for that. The audit log omits what
// the controllers delete in consequence, so it goes by the owner references and the retention policies that were sent.
func (c *checker) checkData() {
	for i, w := range c.Writes {
		if !c.own(w) || slices.ContainsFunc(c.triesDuring(w), mayDeleteData) {
			continue
		}
		if loss := dataLostBy(w, c.Writes[:i]); loss != "" {
			c.report(RecoveryDoesNoHarm, "%s of %s deleted %s, which nobody had asked for", w.Verb, w.Subject, loss)
		}
	}
}

func mayDeleteData(t *try) bool { return t.op.Kind == events.Remove || t.op.Policy.DeleteData }

func isStore(s sandbox.Subject) bool {
	return s.Resource.Group == "" && (s.Resource.Resource == "persistentvolumeclaims" || s.Resource.Resource == "persistentvolumes")
}

// dataLostBy describes the stored data that a write deletes, or returns "".
func dataLostBy(w sandbox.Write, earlier []sandbox.Write) string {
	if w.Resource.Resource == "statefulsets" && deletesItsClaims(w, earlier) {
		return "the stored data of its pods"
	}
	switch {
	case w.Verb != "delete":
		return ""
	case isStore(w.Subject):
		return "stored data"
	}
	for _, other := range earlier {
		if !isStore(other.Subject) {
			continue
		}
		last, _ := latest(earlier, other.Subject, anyWrite)
		if last.Verb != "delete" && goesWith(other.Subject, w.Subject, earlier, map[sandbox.Subject]bool{}) {
			return "the stored data of " + other.String()
		}
	}
	return ""
}

// goesWith reports whether deleting one object deletes another: its namespace, its CRD, or an owner at any depth.
func goesWith(dependent, deleted sandbox.Subject, writes []sandbox.Write, visited map[sandbox.Subject]bool) bool {
	switch {
	case visited[dependent]:
		return false
	case sameObject(dependent, deleted),
		deleted.Resource.Resource == "namespaces" && deleted.Name == dependent.Namespace,
		deleted.Resource.Resource == "customresourcedefinitions" && deleted.Name == dependent.Resource.GroupResource().String():
		return true
	}
	visited[dependent] = true
	for _, reference := range sentSoFar[metav1.PartialObjectMetadata](dependent, writes).OwnerReferences {
		group := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).Group
		owner := events.Object{Group: group, Kind: reference.Kind, Namespace: dependent.Namespace, Name: reference.Name}
		isOwner := func(w sandbox.Write) bool { return isObject(owner, w.Subject) }
		if i := slices.IndexFunc(writes, isOwner); i >= 0 && goesWith(writes[i].Subject, deleted, writes, visited) {
			return true
		}
	}
	return false
}

// deletesItsClaims reports whether a write makes a StatefulSet delete claims by its retention policy.
func deletesItsClaims(w sandbox.Write, earlier []sandbox.Write) bool {
	before := sentSoFar[appsv1.StatefulSet](w.Subject, earlier).Spec
	after := sentSoFar[appsv1.StatefulSet](w.Subject, append(slices.Clip(earlier), w)).Spec
	policy := after.PersistentVolumeClaimRetentionPolicy
	if policy == nil || len(before.VolumeClaimTemplates) == 0 {
		return false
	}
	if w.Verb == "delete" {
		return policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	}
	one := new(int32(1))
	return policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType && *cmp.Or(after.Replicas, one) < *cmp.Or(before.Replicas, one)
}

// sentSoFar returns an object with each field as the last write that named it left it.
func sentSoFar[T appsv1.StatefulSet | metav1.PartialObjectMetadata](s sandbox.Subject, writes []sandbox.Write) (object T) {
	for _, w := range writes {
		if !sameObject(w.Subject, s) || w.Verb == "delete" {
			continue
		}
		if creates(w) {
			object = *new(T)
		}
		_ = json.Unmarshal(w.Body, &object) // a JSON patch is no object, and changes none of these fields
	}
	return object
}
