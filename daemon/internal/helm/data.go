package helm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// The rule in this file is that stored data goes only when someone asks for exactly that. It is pure.

const (
	claimKind  = "PersistentVolumeClaim"
	volumeKind = "PersistentVolume"
)

// store is a claim or a volume.
type store struct {
	events.Object
	// owners are the objects whose deletion would delete it: its owners, theirs, and the CRDs of them all.
	owners []events.Object
	// ephemeral is set for the claim of a generic ephemeral volume, which is meant to go with its pod.
	ephemeral bool
}

// stores is what was seen of the claims and volumes that some objects may own.
type stores struct {
	seen []store
	// partial is set if the user may not read all the claims, or all their owners.
	partial bool
	// unlisted is set if it is the claims themselves that the user may not read.
	unlisted bool
}

// mayGoWith reports whether an object has to be read for [judgeData] to tell that it holds no data.
func (s stores) mayGoWith(o events.Object) bool {
	owns := func(dependent store) bool { return slices.Contains(dependent.owners, o) }
	return isStore(o) || isStatefulSet(o) || slices.ContainsFunc(s.seen, owns) || s.partial && (isCustom(o) || isCRD(o))
}

// dataVerdict says what deleting an object would do to stored data. It is zero for an object that holds none.
type dataVerdict struct {
	// holds describes the data, in words that can follow the object's name.
	holds string
	// stays is set if the object must not be deleted.
	stays bool
	// claims are the claims that are at stake, as far as they were seen.
	claims []events.Object
	// scaledDown is set for a claim that a StatefulSet has no pod for, and names the set.
	scaledDown events.Object
	// mounted is set if it stays because a workload mounts one of the claims.
	mounted bool
	// manual is set if no later command of decklog's will delete the data.
	manual bool
	// lingers is set if the pods of a release that is uninstalled later will hold up the deletion.
	lingers bool
}

// why says why the object stays.
func (v dataVerdict) why() string {
	switch {
	case v.manual:
		return v.holds + "; only kubectl deletes that data"
	case v.mounted:
		return v.holds + "; once nothing does, " + events.HowToDeleteData
	}
	return v.holds + "; " + events.HowToDeleteData
}

// loses reports whether the object is to be deleted although it holds data.
func (v dataVerdict) loses() bool { return v.holds != "" && !v.stays }

// judgeData decides whether a live object may be deleted, given the claims and volumes around it and whether the user lets data go.
func judgeData(live *unstructured.Unstructured, around stores, consent bool) dataVerdict {
	o := nameOf(live)
	if live.GetDeletionTimestamp() != nil {
		return dataVerdict{} // it is too late to keep
	}
	if isStore(o) {
		return dataVerdict{holds: "stored data", stays: !consent, claims: claimsOfStore(live)}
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
		return dataVerdict{holds: "it holds the stored data of " + enumerate(held), stays: !consent, claims: held}
	case around.partial && (deletesClaims || isCustom(o) || isCRD(o)):
		return dataVerdict{holds: "it may hold stored data, in claims that you may not read", stays: !consent}
	}
	return dataVerdict{}
}

// claimsOfStore returns a claim itself, or the claim that a volume is bound to.
func claimsOfStore(live *unstructured.Unstructured) []events.Object {
	if live.GetKind() == claimKind {
		return []events.Object{nameOf(live)}
	}
	bound := child(live.Object, "spec", "claimRef")
	namespace, _ := bound["namespace"].(string)
	name, _ := bound["name"].(string)
	if name == "" || child(live.Object, "status")["phase"] == "Released" {
		return nil
	}
	return []events.Object{{Kind: claimKind, Namespace: namespace, Name: name}}
}

func isStore(o events.Object) bool {
	return o.Group == "" && (o.Kind == claimKind || o.Kind == volumeKind)
}

func isStatefulSet(o events.Object) bool { return o.Group == "apps" && o.Kind == "StatefulSet" }

// nameOf names an object that was read from the cluster.
func nameOf(live *unstructured.Unstructured) events.Object {
	return events.Object{Group: live.GroupVersionKind().Group, Kind: live.GetKind(), Namespace: live.GetNamespace(), Name: live.GetName()}
}

// retentionPolicy returns what a StatefulSet does with its claims whenDeleted or whenScaled.
func retentionPolicy(set *unstructured.Unstructured, when string) string {
	policy, _, _ := unstructured.NestedString(set.Object, "spec", "persistentVolumeClaimRetentionPolicy", when)
	return cmp.Or(policy, "Retain")
}

// claimTemplates returns the names of a StatefulSet's templates for claims.
func claimTemplates(set *unstructured.Unstructured) (names []string) {
	templates, _ := child(set.Object, "spec")["volumeClaimTemplates"].([]any)
	for _, entry := range templates {
		template, _ := entry.(fields)
		name, _ := child(template, "metadata")["name"].(string)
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
