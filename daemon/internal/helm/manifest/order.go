package manifest

import (
	"cmp"
	"slices"

	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/decklog/decklog/events"
)

const (
	mutatingWebhooks   = "MutatingWebhookConfiguration"
	validatingWebhooks = "ValidatingWebhookConfiguration"
)

// These are Helm 4's orders of kinds: Helm 3's, with the webhooks last to come and first to go, so that they are there only while what serves them is.
var (
	// InstallOrder is followed by the kinds that it lacks, by name.
	InstallOrder   = slices.Concat(releaseutil.InstallOrder, releaseutil.KindSortOrder{mutatingWebhooks, validatingWebhooks})
	uninstallOrder = slices.Concat(releaseutil.KindSortOrder{validatingWebhooks, mutatingWebhooks}, releaseutil.UninstallOrder)
)

// IsWebhook reports whether an object configures admission webhooks.
func IsWebhook(o events.Object) bool {
	return o.Group == "admissionregistration.k8s.io" && (o.Kind == mutatingWebhooks || o.Kind == validatingWebhooks)
}

// CompareForDeletion puts objects in the order in which they are deleted. That is Helm's, but for the kinds that Helm's
// lacks: these follow the webhooks, and so go while their CRDs and their operators are still there.
func CompareForDeletion(a, b events.Object) int {
	return cmp.Or(cmp.Compare(deletionRank(a), deletionRank(b)), cmp.Compare(a.String(), b.String()))
}

// deletionRank is negative for a webhook, and 0 for a kind that Helm's order lacks.
func deletionRank(o events.Object) int {
	place := slices.Index(uninstallOrder, o.Kind)
	if IsWebhook(o) {
		return place - len(uninstallOrder)
	}
	return max(place, 0)
}
