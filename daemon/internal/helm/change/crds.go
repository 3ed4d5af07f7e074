package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// CRDs is what becomes of the objects in a chart's crds folders.
type CRDs struct {
	// Writes are those that are missing, or are to be updated.
	Writes []*Write
	// Warnings name the CRDs of which the cluster keeps another version.
	Warnings []string
	// Outdated names those too, by the kinds that they define.
	Outdated map[schema.GroupKind]events.Object
	// unowned holds the CRDs that no release owns.
	unowned object.Set
	// compared returns the comparison for a later deploy to recall, once the writes are done. It is nil if there is none.
	compared func() history.ComparedCRDs
}

// Compared returns what a revision keeps for [RecallCRDs]. It is zero until the writes are done.
func (c CRDs) Compared() history.ComparedCRDs {
	if c.compared == nil {
		return history.ComparedCRDs{}
	}
	return c.compared()
}

// RecallCRDs returns what [PlanCRDs] would, if an earlier revision has compared the
// same files with the CRDs as they are now. It reads only their metadata. In doubt it reports false.
func RecallCRDs(ctx context.Context, cluster Cluster, h *history.History, shipped manifest.Files) (_ CRDs, known bool) {
	if !h.Installation().Upgrades() || len(shipped) == 0 || h.Latest().CRDs.Files != shipped.Digest() {
		return CRDs{}, false
	}
	earlier := h.Latest().CRDs
	live, _ := object.Map(earlier.Live, func(crd history.ComparedCRD) (*metav1.PartialObjectMetadata, error) {
		return cluster.CachedCRD(ctx, crd.Name, schema.ParseGroupKind(crd.Defines)), nil
	})
	crds := CRDs{unowned: object.Set{}, compared: func() history.ComparedCRDs { return earlier }}
	for i, crd := range earlier.Live {
		if live[i] == nil || live[i].UID != crd.UID || live[i].Generation != crd.Generation {
			return CRDs{}, false
		}
		crds.unowned[object.CRDNamed(crd.Name)] = manifest.Owner(live[i].Annotations) == ""
	}
	crds.noteOutdated(h.Name, earlier.Live)
	return crds, true
}

// noteOutdated notes those of some CRDs that differ from the chart's, and stay so.
func (c *CRDs) noteOutdated(name events.Release, all []history.ComparedCRD) {
	c.Outdated = map[schema.GroupKind]events.Object{}
	var staying []events.Object
	for _, crd := range all {
		if crd.Differs {
			staying = append(staying, object.CRDNamed(crd.Name))
			c.Outdated[schema.ParseGroupKind(crd.Defines)] = object.CRDNamed(crd.Name)
		}
	}
	if len(staying) > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf(
			"release %s: the chart's crds folder has another version of %s, and the cluster's stays; to update it, run `kubectl apply --server-side -f` on that folder",
			name, object.Enumerate(staying)))
	}
}

// PlanCRDs compares the objects of a chart's crds folders with the cluster's. As in Helm 4
// and Zarf, a CRD that differs is updated only by an install that applies on the server.
func PlanCRDs(ctx context.Context, cluster Cluster, h *history.History, shipped manifest.Files, method history.Method) (CRDs, error) {
	crds, objects := CRDs{unowned: object.Set{}}, shipped.Objects()
	targets, err := object.ResolveAll(cluster, objects.Documents(), h.Name.Namespace, func(text string) { crds.Warnings = append(crds.Warnings, text) })
	if err := cmp.Or(objects.Err, err); err != nil {
		return crds, err
	}
	same, errs := object.Map(targets, func(t *object.Target) (bool, error) {
		err := cluster.Read(ctx, t)
		return t.Seen != nil && (!object.IsCRD(t.Object) || object.SameDefinition(t.Want, t.Seen)), err
	})
	upgrades, outdated := h.Installation().Upgrades(), object.Set{}
	var toWrite []*object.Target
	for i, t := range targets {
		crds.unowned[t.Object] = object.IsCRD(t.Object) && errs[i] == nil && (t.Seen == nil || isUnmarked(t.Seen))
		switch err := errs[i]; {
		case upgrades && apierrors.IsForbidden(err): // Helm would not have looked
		case err != nil:
			return crds, err
		case same[i]:
		case t.Seen == nil, !upgrades && method == history.ServerSide && isUnmarked(t.Seen):
			toWrite = append(toWrite, t)
		default:
			outdated[t.Object] = true
		}
	}
	crds.Writes = writesOf(toWrite)
	isPlain := len(targets) > 0 && len(crds.Warnings) == 0
	crds.noteOutdated(h.Name, comparisonOf(targets, outdated))
	crds.compared = func() history.ComparedCRDs {
		// A write can leave a CRD other than the chart's, with fields that others manage.
		unlike := slices.ContainsFunc(toWrite, func(t *object.Target) bool { return t.Seen == nil || !object.SameDefinition(t.Want, t.Seen) })
		live := comparisonOf(targets, outdated)
		if !isPlain || unlike || len(live) < len(targets) {
			return history.ComparedCRDs{}
		}
		return history.ComparedCRDs{Files: shipped.Digest(), Live: live}
	}
	return crds, nil
}

// comparisonOf describes the CRDs among some targets, as far as they have been seen.
func comparisonOf(targets []*object.Target, outdated object.Set) (all []history.ComparedCRD) {
	for _, t := range targets {
		if object.IsCRD(t.Object) && t.Seen != nil {
			all = append(all, history.ComparedCRD{
				Name: t.Name, UID: t.Seen.GetUID(), Generation: t.Seen.GetGeneration(), Defines: object.DefinedKind(t.Want).String(), Differs: outdated[t.Object],
			})
		}
	}
	return all
}

// CheckOutdated refuses the resources of a change that need the chart's version of a CRD which the cluster
// has in another. A hook may update the CRD, and then it is left to the write to tell.
func (p *Planner) CheckOutdated(ctx context.Context, c *Change, crds CRDs) error {
	if len(c.Hooks.Before.Hooks) > 0 {
		return nil
	}
	resources := slices.DeleteFunc(Targets(c.Writes), func(t *object.Target) bool { return crds.Outdated[object.KindOf(t.Object)].Name == "" })
	return object.JoinErrors(object.Each(resources, func(t *object.Target) error {
		if _, err := p.cluster.DryRun(ctx, t, p.task.WriteOptions(p.next.IsServerSide())); object.IsUnknownField(err) {
			return fmt.Errorf("%s: %w; to update %s, run `kubectl apply --server-side -f` on the chart's crds folder", t.Object, err, crds.Outdated[object.KindOf(t.Object)])
		}
		return nil
	}))
}
