package data

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// A StatefulSet whose policy is whenScaled: Delete loses claims to a write, and not to a deletion. So it is
// written with the policy Retain for as long as it has claims without a pod. A delete-data step ends that.

// Surplus weighs the claims that a write would leave a StatefulSet with no pods for. live is nil if the write creates it.
func (g Guard) Surplus(ctx context.Context, live, after *unstructured.Unstructured) ([]Item, error) {
	if !risksClaims(live, after) {
		return nil, nil
	}
	around, err := findStores(ctx, g.Cluster, []events.Object{object.NameOf(after)})
	if err != nil {
		return nil, err
	}
	fewerPods := live != nil && losesPods(live, after) || live == nil && around.unlisted && g.mayHaveOrphans(ctx, after)
	surplus := judgeScaling(after, fewerPods, around, g.Consent)
	return surplus, g.keepMounted(ctx, surplus)
}

// risksClaims reports whether a write may make a StatefulSet delete claims, or give it back the policy that would have.
// One that does not exist yet adopts the pods that `kubectl delete --cascade=orphan` has left, however many they are.
func risksClaims(live, after *unstructured.Unstructured) bool {
	return DeletesWhenScaled(after) && (live == nil || losesPods(live, after) || retentionPolicy(live, "whenScaled") != "Delete")
}

// judgeScaling decides about the claims that a StatefulSet has no pod for after a write, which may take pods from it.
func judgeScaling(after *unstructured.Unstructured, fewerPods bool, around stores, consent bool) (surplus []Item) {
	start, end := ordinals(after)
	verdict := Verdict{Holds: "stored data of a pod that StatefulSet " + after.GetName() + " no longer has", Stays: !consent, scaledDown: object.NameOf(after)}
	for _, s := range around.seen {
		if ordinal, found := claimOrdinal(after, s.Object); found && (ordinal < start || ordinal >= end) {
			verdict.claims = []events.Object{s.Object}
			surplus = append(surplus, Item{s.Object, verdict})
		}
	}
	if len(surplus) == 0 && around.partial && fewerPods {
		return []Item{{object.NameOf(after), Verdict{Holds: "it may hold stored data for the pods that it no longer has", Stays: !consent}}}
	}
	return surplus
}

// mayHaveOrphans reports whether a new StatefulSet would find pods beyond its ordinals, or the user cannot tell.
func (g Guard) mayHaveOrphans(ctx context.Context, set *unstructured.Unstructured) bool {
	pods, err := g.Cluster.ListMetadata(ctx, corev1.SchemeGroupVersion.WithResource("pods"), set.GetNamespace())
	start, end := ordinals(set)
	return err != nil || slices.ContainsFunc(pods, func(pod metav1.PartialObjectMetadata) bool {
		ordinal, found := ordinalAfter(set.GetName(), pod.Name)
		return found && (ordinal < start || ordinal >= end)
	})
}
