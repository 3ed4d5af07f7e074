// Package data holds the rule that stored data goes only when someone asks for exactly that. It says what deleting or
// scaling an object would do to claims, volumes and the Secrets that belong with them, and changes nothing.
package data

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

const (
	claimKind  = "PersistentVolumeClaim"
	volumeKind = "PersistentVolume"
)

// Verdict says what deleting an object would do to stored data. It is zero for an object that holds none.
type Verdict struct {
	// Holds describes the data, in words that can follow the object's name.
	Holds string
	// Stays is set if the object must not be deleted.
	Stays bool
	// claims are the claims that are at stake, as far as they were seen.
	claims []events.Object
	// scaledDown is set for a claim that a StatefulSet has no pod for, and names the set.
	scaledDown events.Object
	// mounted is set if it stays because a workload mounts one of the claims.
	mounted bool
	// Manual is set if no later command of decklog's will delete the data.
	Manual bool
	// Lingers is set if the pods of a release that is uninstalled later will hold up the deletion.
	Lingers bool
}

// Why says why the object stays.
func (v Verdict) Why() string {
	switch {
	case v.Manual:
		return v.Holds + "; only kubectl deletes that data"
	case v.mounted:
		return v.Holds + "; once nothing does, " + events.HowToDeleteData
	}
	return v.Holds + "; " + events.HowToDeleteData
}

// Loses reports whether the object is to be deleted although it holds data.
func (v Verdict) Loses() bool { return v.Holds != "" && !v.Stays }

// Item is an object, and what becomes of its stored data.
type Item struct {
	events.Object
	Verdict
}

// Report names the objects with stored data that stay and that go, each with the reason.
type Report struct {
	Kept, Deleted []string
}

// ReportOf words some items.
func ReportOf(items ...Item) (report Report) {
	for _, item := range items {
		if item.Stays {
			report.Kept = append(report.Kept, object.Explain(item.Object, item.Why()))
		} else if item.Loses() {
			report.Deleted = append(report.Deleted, object.Explain(item.Object, item.Holds))
		}
	}
	return report
}

// judge decides whether a live object may be deleted, given the claims and volumes around it and whether the user lets data go.
func judge(live *unstructured.Unstructured, around stores, consent bool) Verdict {
	o := object.NameOf(live)
	if live.GetDeletionTimestamp() != nil {
		return Verdict{} // it is too late to keep
	}
	if IsStore(o) {
		return Verdict{Holds: "stored data", Stays: !consent, claims: claimsOfStore(live)}
	}

	// The controller may not have made itself the owner of its claims yet.
	deletesClaims := retentionPolicy(live, "whenDeleted") == "Delete" && len(claimTemplates(live)) > 0
	var held []events.Object
	for _, s := range around.seen {
		_, fromTemplate := claimOrdinal(live, s.Object)
		if !s.ephemeral && slices.Contains(s.owners, o) || deletesClaims && fromTemplate {
			held = append(held, s.Object)
		}
	}
	switch {
	case len(held) > 0:
		return Verdict{Holds: "it holds the stored data of " + object.Enumerate(held), Stays: !consent, claims: held}
	case around.partial && (deletesClaims || object.IsCustom(o) || object.IsCRD(o)):
		return Verdict{Holds: "it may hold stored data, in claims that you may not read", Stays: !consent}
	}
	return Verdict{}
}

// claimsOfStore returns a claim itself, or the claim that a volume is bound to.
func claimsOfStore(live *unstructured.Unstructured) []events.Object {
	if live.GetKind() == claimKind {
		return []events.Object{object.NameOf(live)}
	}
	bound := object.Child(live.Object, "spec", "claimRef")
	namespace, _ := bound["namespace"].(string)
	name, _ := bound["name"].(string)
	if name == "" || object.Child(live.Object, "status")["phase"] == "Released" {
		return nil
	}
	return []events.Object{{Kind: claimKind, Namespace: namespace, Name: name}}
}

// IsStore reports whether an object is a claim or a volume.
func IsStore(o events.Object) bool {
	return o.Group == "" && (o.Kind == claimKind || o.Kind == volumeKind)
}

// IsStatefulSet reports whether an object is one.
func IsStatefulSet(o events.Object) bool { return o.Group == "apps" && o.Kind == "StatefulSet" }
