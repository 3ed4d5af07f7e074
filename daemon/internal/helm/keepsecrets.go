package helm

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// The rule in this file is that a Secret stays with the stored data that it was used for. A database
// is set up with the password in its Secret, and a chart that comes back would generate another.

// keptWithAnnotation lists the claims that a Secret was kept with, for when no revision tells any more.
const keptWithAnnotation = "decklog.dev/kept-with"

func isSecret(o events.Object) bool { return o.Group == "" && o.Kind == "Secret" }

// secretUse is what tells which claims a release's Secrets belong with.
type secretUse struct {
	// former are the workloads of its revisions that hold claims, and remaining those that it is left with.
	former, remaining []workload
	// own holds the release's objects.
	own map[events.Object]bool
}

// readers returns the former workloads that have read a Secret.
func (u secretUse) readers(secret events.Object) []workload {
	return slices.DeleteFunc(slices.Clone(u.former), func(w workload) bool { return !w.reads(secret) })
}

// claimsOf returns the release's claims that were mounted together with a Secret, less those that go on being used without it.
func (u secretUse) claimsOf(live *unstructured.Unstructured, around stores) (claims []events.Object) {
	secret, noted := nameOf(live), keptWith(live)
	readers := u.readers(secret)
	var candidates []events.Object
	for _, s := range around.seen {
		candidates = append(candidates, s.Object)
	}
	if around.unlisted {
		candidates = slices.Concat(candidates, noted, likelyClaims(readers))
	}
	for _, claim := range candidates {
		together := slices.ContainsFunc(readers, func(w workload) bool { return w.makes(claim) || u.own[claim] && w.mounts(claim) })
		mounting := slices.DeleteFunc(slices.Clone(u.remaining), func(w workload) bool { return !w.mounts(claim) })
		replaced := len(mounting) > 0 && !slices.ContainsFunc(mounting, func(w workload) bool { return w.reads(secret) })
		if (together || slices.Contains(noted, claim)) && !replaced && !slices.Contains(claims, claim) {
			claims = append(claims, claim)
		}
	}
	return claims
}

// keptWith returns the claims that a Secret's annotation lists.
func keptWith(secret *unstructured.Unstructured) (claims []events.Object) {
	for name := range strings.FieldsSeq(secret.GetAnnotations()[keptWithAnnotation]) {
		claims = append(claims, events.Object{Kind: claimKind, Namespace: secret.GetNamespace(), Name: name})
	}
	return claims
}

// likelyClaims returns the claims of some workloads' first pods.
func likelyClaims(workloads []workload) (claims []events.Object) {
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
func judgeSecret(claims []events.Object, others []finding) dataVerdict {
	if len(claims) == 0 {
		return dataVerdict{}
	}
	v := dataVerdict{holds: "it belongs with the stored data of " + enumerate(claims), claims: claims}
	for _, claim := range claims {
		holders := slices.DeleteFunc(slices.Clone(others), func(f finding) bool {
			if f.data.holds == "" || isSecret(f.Object) {
				return true
			}
			_, fromTemplate := claimOrdinal(f.Seen, claim)
			return !fromTemplate && !slices.Contains(f.data.claims, claim)
		})
		v.stays = v.stays || !slices.ContainsFunc(holders, func(f finding) bool { return f.data.loses() })
		v.manual = v.manual || len(holders) == 0 || slices.ContainsFunc(holders, func(f finding) bool { return f.data.manual })
	}
	return v
}

// findSecretUse parses all the release's revisions, and asks nothing of the cluster.
func (w *work) findSecretUse() (u secretUse) {
	for _, rel := range w.history.revisions {
		if strings.Contains(rel.Manifest, "claimName") || strings.Contains(rel.Manifest, "volumeClaimTemplates") {
			u.former = append(u.former, slices.DeleteFunc(w.workloadsOf(rel), func(found workload) bool { return !found.holdsClaims() })...)
		}
	}
	if len(u.former)+len(w.KeptData) > 0 {
		u.remaining, u.own = w.workloadsOf(w.remaining()), setOf(w.inventory())
	}
	return u
}

// keepSecrets weighs the Secrets among some findings that have been through [work.keepData], and marks as kept those that must stay.
// It calls findUse only if there is a Secret to weigh.
func (w *work) keepSecrets(findings []finding, findUse func() secretUse) error {
	isWeighed := func(f finding) bool {
		return isSecret(f.Object) && f.state == owned && !f.hook && !f.terminating && f.data.holds == ""
	}
	if !slices.ContainsFunc(findings, isWeighed) {
		return nil
	}
	use := findUse()
	var secrets []events.Object
	for _, f := range findings {
		if isWeighed(f) && len(use.readers(f.Object))+len(keptWith(f.Seen)) > 0 {
			secrets = append(secrets, f.Object)
		}
	}
	around, err := w.findStores(secrets)
	if err != nil {
		return err
	}
	for i, f := range findings {
		if slices.Contains(secrets, f.Object) {
			findings[i].setData(judgeSecret(use.claimsOf(f.Seen, around), findings))
		}
	}
	return nil
}

// noteClaims writes on a Secret that stays with stored data which claims those are. It leaves other objects alone.
func (w *work) noteClaims(f finding) error {
	if !isSecret(f.Object) || len(f.data.claims) == 0 || slices.Equal(keptWith(f.Seen), f.data.claims) {
		return nil
	}
	var names []string
	for _, claim := range f.data.claims {
		names = append(names, claim.Name)
	}
	return w.annotate(f, keptWithAnnotation, strings.Join(names, " "))
}
