package change

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Some reasons for which an object stays.
const (
	wasAdopted     = "it was there before the release"
	movesToAnother = "it moves to another chart"
	movesToCRDs    = "it moves to the chart's crds folder"
	keptByPolicy   = "helm.sh/resource-policy: keep"
	keptAsCRD      = "CRDs from crds/ and hooks stay"
)

// Leftover is an object that a release is done with, as the cluster has it. Its Seen is nil if it is gone, or was not read.
type Leftover struct {
	health.Subject
	Action Action
	// Why says why the object stays, or is not the release's.
	Why string
	// Data is set once the object has been weighed for deletion.
	Data data.Verdict
	// Postponed is set if the deletion is left to the operation's delete-data step.
	Postponed bool
	// Annotations are to be given to an object that stays, so that it can outlive its place in the release.
	Annotations map[string]string
	Hook        bool
	// Terminating is set once its deletion has been asked for.
	Terminating bool
	// controlled is set if another object is its controller.
	controlled bool
}

// Item returns the leftover's stored data.
func (l Leftover) Item() data.Item { return data.Item{Object: l.Object, Verdict: l.Data} }

// KeepsData reports whether the object stays for its stored data, for good or until the end of the operation.
func (l Leftover) KeepsData() bool { return l.Data.Stays || l.Postponed }

// WasAdopted reports whether the object stays because it was there before the release.
func (l Leftover) WasAdopted() bool { return l.Why == wasAdopted }

func (l *Leftover) keep(why string) { l.Action, l.Why = Keep, why }

// losses returns what would be lost with an object that is to be deleted.
func (l Leftover) losses() (hazards []Hazard) {
	if l.Action != Delete || l.Terminating {
		return nil
	}
	if object.IsCRD(l.Object) {
		hazards = append(hazards, Hazard{Kind: DataLoss, Object: l.Object, Text: "every " + object.DefinedKind(l.Seen).Kind + " in the cluster goes with it"})
	}
	return append(hazards, lossesOf([]data.Item{l.Item()})...)
}

// Inspect looks up an object that the release is done with. It goes by the object's marks alone: [Delete] means that it is the release's to delete.
func (p *Planner) Inspect(ctx context.Context, o events.Object) (Leftover, error) {
	return p.inspect(ctx, o, nil)
}

func (p *Planner) inspect(ctx context.Context, o events.Object, listing object.Listing) (Leftover, error) {
	if object.IsNamespace(o) {
		return Leftover{Subject: health.Subject{Object: o}, Action: Keep, Why: "namespaces stay"}, nil
	}
	live, err := listing.Find(ctx, p.cluster, o)
	if apierrors.IsForbidden(err) { // a chart with a StatefulSet needs no rights to claims
		if surplus, _ := p.isSurplusClaim(ctx, o); surplus { // in doubt, the refusal stands
			return Leftover{Subject: live, Action: Keep, Why: "stored data that you may not read"}, nil
		}
	}
	if live.Seen == nil {
		return Leftover{Subject: live, Action: Forget}, err
	}

	annotations := live.Seen.GetAnnotations()
	l := Leftover{
		Subject: live, Action: Delete, Hook: manifest.IsHook(annotations),
		Terminating: live.Seen.GetDeletionTimestamp() != nil, controlled: metav1.GetControllerOf(live.Seen) != nil,
	}
	switch by := manifest.Owner(annotations); {
	case by != "" && !p.isOwn(live.Seen):
		l.Action, l.Why = Forget, "it belongs to release "+by
	case manifest.IsKept(annotations):
		l.keep(keptByPolicy)
	case object.IsCRD(o) && (by == "" || l.Hook):
		l.keep(keptAsCRD)
	case by == "" && !l.Hook:
		l.keep("it does not carry the release's annotations")
	}
	return l, nil
}

func (p *Planner) inspectEach(ctx context.Context, objects []events.Object) ([]Leftover, []error) {
	listing := p.cluster.ListMany(ctx, slices.DeleteFunc(slices.Clone(objects), func(o events.Object) bool { return !p.current()[o] }), manifest.Selector)
	return object.Map(objects, func(o events.Object) (Leftover, error) { return p.inspect(ctx, o, listing) })
}

// isUnmarkedData reports whether an object is on record as kept data, and lacks the release's annotations, as the claims of a StatefulSet do.
func (p *Planner) isUnmarkedData(l Leftover) bool {
	return l.Action == Keep && p.isKeptData(l.Object) && (l.Seen == nil || isUnmarked(l.Seen))
}
