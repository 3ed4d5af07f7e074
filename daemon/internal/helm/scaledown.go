package helm

import (
	"slices"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// A StatefulSet whose policy is whenScaled: Delete loses claims to a write, and not to a deletion. So it is
// written with the policy Retain for as long as it has claims without a pod. A delete-data step ends that.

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

// deletesWhenScaled reports whether a StatefulSet deletes the claims of the pods that it gives up.
func deletesWhenScaled(set *unstructured.Unstructured) bool {
	return retentionPolicy(set, "whenScaled") == "Delete" && len(claimTemplates(set)) > 0
}

// risksClaims reports whether a write may make a StatefulSet delete claims, or give it back the policy that would have.
// One that does not exist yet adopts the pods that `kubectl delete --cascade=orphan` has left, however many they are.
func risksClaims(live, after *unstructured.Unstructured) bool {
	return deletesWhenScaled(after) && (live == nil || losesPods(live, after) || retentionPolicy(live, "whenScaled") != "Delete")
}

// judgeScaling decides about the claims that a StatefulSet has no pod for after a write, which may take pods from it.
func judgeScaling(after *unstructured.Unstructured, fewerPods bool, around stores, consent bool) (surplus []judged) {
	start, end := ordinals(after)
	verdict := dataVerdict{holds: "stored data of a pod that StatefulSet " + after.GetName() + " no longer has", stays: !consent, scaledDown: nameOf(after)}
	for _, s := range around.seen {
		if ordinal, found := claimOrdinal(after, s.Object); found && (ordinal < start || ordinal >= end) {
			verdict.claims = []events.Object{s.Object}
			surplus = append(surplus, judged{s.Object, verdict})
		}
	}
	if len(surplus) == 0 && around.partial && fewerPods {
		return []judged{{nameOf(after), dataVerdict{holds: "it may hold stored data for the pods that it no longer has", stays: !consent}}}
	}
	return surplus
}

// retainClaims changes what some targets want, so that no StatefulSet among them deletes claims
// by scaling down without the user's consent. It returns the claims that are at stake.
func (w objectWriter) retainClaims(consent bool, targets ...*target) (surplus []judged, err error) {
	for _, t := range targets {
		if !isStatefulSet(t.Object) {
			continue
		}
		own, err := w.findSurplus(t, consent)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(own, func(j judged) bool { return j.stays }) {
			if err := unstructured.SetNestedField(t.want.Object, "Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"); err != nil {
				return nil, err
			}
		}
		surplus = append(surplus, own...)
	}
	return surplus, nil
}

// findSurplus weighs the claims that writing a StatefulSet would put at stake.
func (w objectWriter) findSurplus(t *target, consent bool) ([]judged, error) {
	if t.stale && len(claimTemplates(t.want)) > 0 {
		if err := w.persist(func() error { return w.read(t) }); err != nil {
			return nil, err
		}
	}
	after := w.predictScaling(t)
	if !risksClaims(t.Seen, after) {
		return nil, nil
	}
	around, err := w.findStores([]events.Object{t.Object})
	if err != nil {
		return nil, err
	}
	fewerPods := t.Seen != nil && losesPods(t.Seen, after) || t.Seen == nil && around.unlisted && w.mayHaveOrphans(after)
	surplus := judgeScaling(after, fewerPods, around, consent)
	var verdicts []*dataVerdict
	for i := range surplus {
		verdicts = append(verdicts, &surplus[i].dataVerdict)
	}
	return surplus, w.keepMounted(verdicts...)
}

// mayHaveOrphans reports whether a new StatefulSet would find pods beyond its ordinals, or the user cannot tell.
func (w *work) mayHaveOrphans(set *unstructured.Unstructured) bool {
	pods, err := w.Clients.Metadata.Resource(dependentKinds["Pod"]).Namespace(set.GetNamespace()).List(w.ctx, metav1.ListOptions{})
	start, end := ordinals(set)
	return err != nil || slices.ContainsFunc(pods.Items, func(pod metav1.PartialObjectMetadata) bool {
		ordinal, found := ordinalAfter(set.GetName(), pod.Name)
		return found && (ordinal < start || ordinal >= end)
	})
}

// retainClaimsAgain is retainClaims just before the revision's objects are written, whatever the user has consented to.
func (r *revision) retainClaimsAgain() error {
	found, err := r.newWriter().retainClaims(false, r.targets...)
	for _, claim := range found {
		if !slices.ContainsFunc(r.surplus, func(known judged) bool { return known.Object == claim.Object }) {
			r.surplus = append(r.surplus, claim)
		}
	}
	return err
}

// withSurplus adds to a list of kept data the claims that StatefulSets have no pods for.
func withSurplus(kept []events.Object, surplus []judged) []events.Object {
	kept = slices.Clone(kept)
	for _, claim := range surplus {
		if isStore(claim.Object) && !slices.Contains(kept, claim.Object) {
			kept = append(kept, claim.Object)
		}
	}
	return kept
}

// isSurplusClaim reports whether a claim is on record because a StatefulSet of the release was kept from deleting it.
func (w *work) isSurplusClaim(o events.Object) bool {
	return slices.Contains(w.KeptData, o) && slices.ContainsFunc(w.history.revisions, func(rel *release.Release) bool {
		return slices.ContainsFunc(w.workloadsOf(rel), func(set workload) bool { return set.makes(o) })
	})
}

// predictScaling returns a StatefulSet as writing its target would leave it.
func (w objectWriter) predictScaling(t *target) *unstructured.Unstructured {
	switch {
	case t.Seen == nil, w.method != serverSide && w.Policy.ForceReplace:
		return t.want
	case w.method == serverSide && slices.Contains(w.KeptData, t.Object):
		// The deployed revision lacks it, so only the server knows which fields the write takes away.
		w.dryRun = []string{metav1.DryRunAll}
		if written, err := w.write(t); err == nil {
			return written
		}
	}
	return w.predictAlone(t)
}
