package helm

import (
	"slices"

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

// risksClaims reports whether a write may make a StatefulSet delete claims, or give it back the policy that would have.
func risksClaims(live, after *unstructured.Unstructured) bool {
	if retentionPolicy(after, "whenScaled") != "Delete" || len(claimTemplates(after)) == 0 {
		return false
	}
	return losesPods(live, after) || retentionPolicy(live, "whenScaled") != "Delete"
}

// judgeScaling decides about the claims that a StatefulSet has no pod for after a write.
func judgeScaling(live, after *unstructured.Unstructured, around stores, consent bool) (surplus []judged) {
	start, end := ordinals(after)
	verdict := dataVerdict{"stored data of a pod that StatefulSet " + live.GetName() + " no longer has", !consent}
	for _, s := range around.seen {
		if ordinal, found := claimOrdinal(after, s.Object); found && (ordinal < start || ordinal >= end) {
			surplus = append(surplus, judged{s.Object, verdict})
		}
	}
	if len(surplus) == 0 && around.partial && losesPods(live, after) {
		return []judged{{nameOf(live), dataVerdict{"it may hold stored data for the pods that it no longer has", !consent}}}
	}
	return surplus
}

// retainClaims changes what some targets want, so that no StatefulSet among them deletes claims
// by scaling down without the user's consent. It returns the claims that are at stake.
func (w objectWriter) retainClaims(consent bool, targets ...*target) (surplus []judged, err error) {
	for _, t := range targets {
		if !isStatefulSet(t.Object) || t.Seen == nil {
			continue
		}
		after := w.predictScaling(t)
		if !risksClaims(t.Seen, after) {
			continue
		}
		around, err := w.findStores([]events.Object{t.Object})
		if err != nil {
			return nil, err
		}
		own := judgeScaling(t.Seen, after, around, consent)
		if slices.ContainsFunc(own, func(j judged) bool { return j.stays }) {
			if err := unstructured.SetNestedField(t.want.Object, "Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"); err != nil {
				return nil, err
			}
		}
		surplus = append(surplus, own...)
	}
	return surplus, nil
}

// predictScaling returns a StatefulSet that exists as writing its target would leave it.
func (w objectWriter) predictScaling(t *target) *unstructured.Unstructured {
	switch {
	case w.method != serverSide && w.Policy.ForceReplace:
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
