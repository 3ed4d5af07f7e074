package data

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// The rule in this file is that a Secret stays with the stored data that it was used for. A database
// is set up with the password in its Secret, and a chart that comes back would generate another.

// KeptWithAnnotation lists the claims that a Secret was kept with, for when no revision tells any more.
const KeptWithAnnotation = "decklog.dev/kept-with"

// Weighed is a live object that [Guard.Weigh] has given a verdict.
type Weighed struct {
	Live *unstructured.Unstructured
	Verdict
}

// WeighSecrets says of each of some live Secrets whether it belongs with stored data, given the other objects that are weighed for deletion.
func (g Guard) WeighSecrets(ctx context.Context, secrets []*unstructured.Unstructured, others []Weighed) ([]Verdict, error) {
	former, err := g.Former(ctx)
	if err != nil {
		return nil, err
	}
	verdicts := make([]Verdict, len(secrets))
	var used []events.Object
	for _, live := range secrets {
		if name := object.NameOf(live); len(readersOf(name, former))+len(keptWith(live)) > 0 {
			used = append(used, name)
		}
	}
	around, err := findStores(ctx, g.Cluster, used)
	if err != nil || len(used) == 0 {
		return verdicts, err
	}
	use := secretUse{former: former, own: g.Own()}
	_, use.remaining = g.Remaining()
	for i, live := range secrets {
		verdicts[i] = judgeSecret(use.claimsOf(live, around), others)
	}
	return verdicts, nil
}

// KeptWith returns the value that [KeptWithAnnotation] needs on an object that stays, or "" if it needs none or has that already.
func (v Verdict) KeptWith(live *unstructured.Unstructured) string {
	if !object.IsSecret(object.NameOf(live)) || slices.Equal(keptWith(live), v.claims) {
		return ""
	}
	var names []string
	for _, claim := range v.claims {
		names = append(names, claim.Name)
	}
	return strings.Join(names, " ")
}

// secretUse is what tells which claims a release's Secrets belong with.
type secretUse struct {
	// former are the workloads of its revisions that hold claims, and remaining those that it is left with.
	former, remaining []Workload
	// own holds the release's objects.
	own object.Set
}

// readersOf returns those of some workloads that read a Secret.
func readersOf(secret events.Object, workloads []Workload) []Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w Workload) bool { return !w.reads(secret) })
}

// claimsOf returns the release's claims that were mounted together with a Secret, less those that go on being used without it.
func (u secretUse) claimsOf(live *unstructured.Unstructured, around stores) (claims []events.Object) {
	secret, noted := object.NameOf(live), keptWith(live)
	readers := readersOf(secret, u.former)
	var candidates []events.Object
	for _, s := range around.seen {
		candidates = append(candidates, s.Object)
	}
	if around.unlisted {
		candidates = slices.Concat(candidates, noted, likelyClaims(readers))
	}
	for _, claim := range candidates {
		together := slices.ContainsFunc(readers, func(w Workload) bool { return w.Makes(claim) || u.own[claim] && w.mounts(claim) })
		mounting := slices.DeleteFunc(slices.Clone(u.remaining), func(w Workload) bool { return !w.mounts(claim) })
		replaced := len(mounting) > 0 && !slices.ContainsFunc(mounting, func(w Workload) bool { return w.reads(secret) })
		if (together || slices.Contains(noted, claim)) && !replaced && !slices.Contains(claims, claim) {
			claims = append(claims, claim)
		}
	}
	return claims
}

// keptWith returns the claims that a Secret's annotation lists.
func keptWith(secret *unstructured.Unstructured) (claims []events.Object) {
	for name := range strings.FieldsSeq(secret.GetAnnotations()[KeptWithAnnotation]) {
		claims = append(claims, events.Object{Kind: claimKind, Namespace: secret.GetNamespace(), Name: name})
	}
	return claims
}

// likelyClaims returns the claims of some workloads' first pods.
func likelyClaims(workloads []Workload) (claims []events.Object) {
	for _, w := range workloads {
		claims = append(claims, w.namedClaims()...)
		start, _ := ordinals(w.Unstructured)
		for _, template := range claimTemplates(w.Unstructured) {
			claims = append(claims, events.Object{Kind: claimKind, Namespace: w.GetNamespace(), Name: fmt.Sprintf("%s-%s-%d", template, w.GetName(), start)})
		}
	}
	return claims
}

// judgeSecret decides about a Secret that belongs with some claims, given the other objects that have been weighed for deletion.
func judgeSecret(claims []events.Object, others []Weighed) Verdict {
	if len(claims) == 0 {
		return Verdict{}
	}
	v := Verdict{Holds: "it belongs with the stored data of " + object.Enumerate(claims), claims: claims}
	for _, claim := range claims {
		holders := slices.DeleteFunc(slices.Clone(others), func(other Weighed) bool {
			if other.Holds == "" || object.IsSecret(object.NameOf(other.Live)) {
				return true
			}
			_, fromTemplate := claimOrdinal(other.Live, claim)
			return !fromTemplate && !slices.Contains(other.claims, claim)
		})
		v.Stays = v.Stays || !slices.ContainsFunc(holders, Weighed.Loses)
		v.Manual = v.Manual || len(holders) == 0 || slices.ContainsFunc(holders, func(holder Weighed) bool { return holder.Manual })
	}
	return v
}
