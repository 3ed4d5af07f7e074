package guarantee

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/cli/internal/sandbox"
)

const (
	hookAnnotation       = "helm.sh/hook"
	hookPolicyAnnotation = "helm.sh/hook-delete-policy"
)

// checkDeletion reports a deletion that none of the tries was allowed, given who created the object and whether
// it is a hook.
func (c *checker) checkDeletion(w sandbox.Write, tries []*try, earlier []sandbox.Write) {
	if _, isRecord := recordOf(w.Subject); isRecord {
		return
	}
	made, known := latest(earlier, w.Subject, creates)
	if !known {
		// The audit log omits the controllers' writes. The pods, ReplicaSets and Jobs that they create may be deleted
		// with their workload, and [checker.checkData] judges the claims.
		if !slices.Contains([]string{"pods", "replicasets", "jobs", "persistentvolumeclaims"}, w.Resource.Resource) {
			c.report(RecoveryDoesNoHarm, "%s was deleted, and decklog did not make it", w.Subject)
		}
		return
	}
	var sent metav1.PartialObjectMetadata
	_ = json.Unmarshal(made.Body, &sent) // without a body it has no marks
	policy, isHook := sent.Annotations[hookPolicyAnnotation], sent.Annotations[hookAnnotation] != ""
	_, adopted := latest(earlier, w.Subject, func(w sandbox.Write) bool { return w.Verb == "patch" && ownerField.Match(w.Body) })
	undoing := !slices.ContainsFunc(tries, func(t *try) bool { return !t.Cleanup })

	switch {
	case isHook && !hookDeletable(w.Resource.Resource, policy, slices.ContainsFunc(tries, uninstalls)):
		c.report(RecoveryDoesNoHarm, "the hook %s was deleted against its policy", w.Subject)
	case isHook, byDecklog(made):
	case sent.Annotations[ownerAnnotation] == "" && !adopted:
		c.report(RecoveryDoesNoHarm, "%s was deleted, and decklog did not make it", w.Subject)
	case undoing:
		c.report(RecoveryDoesNoHarm, "undoing deleted %s, which was there before", w.Subject)
	}
	if w.Resource.Resource == "customresourcedefinitions" {
		c.checkResourcesOf(w, earlier)
	}
}

// hookDeletable reports whether a hook's policy lets it be deleted. A removal may also
// take any Job or Pod, and none of the kinds that hold data.
func hookDeletable(resource, policy string, removal bool) bool {
	switch {
	case resource == "jobs", resource == "pods", strings.Contains(policy, "hook-succeeded"):
		return true
	case removal && slices.Contains([]string{"persistentvolumeclaims", "persistentvolumes", "secrets"}, resource):
		return false
	}
	return policy == "" || strings.Contains(policy, "before-hook-creation")
}

// checkResourcesOf looks for resources that went with a CRD, and that no release had.
func (c *checker) checkResourcesOf(crd sandbox.Write, earlier []sandbox.Write) {
	for _, w := range earlier {
		if w.Resource.GroupResource().String() != crd.Name || !creates(w) || hasOwner(w) {
			continue
		}
		if last, _ := latest(earlier, w.Subject, anyWrite); last.Verb != "delete" {
			c.report(RecoveryDoesNoHarm, "%s went with its CRD, and decklog did not make it", w.Subject)
		}
	}
}

// hasOwner reports whether an object was created as a release's, or as another object's dependent.
func hasOwner(made sandbox.Write) bool {
	return bytes.Contains(made.Body, []byte(ownerAnnotation)) || bytes.Contains(made.Body, []byte(`"ownerReferences"`))
}
