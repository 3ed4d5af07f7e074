package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Revise works out the change that makes the planner's new revision. crds is zero for a rollback.
// foreseen holds the kinds whose CRDs earlier steps would make, and is nil unless those have yet to run.
func (p *Planner) Revise(ctx context.Context, rendered *render.Rendered, crds CRDs, foreseen map[schema.GroupKind]bool) (*Change, error) {
	c := &Change{Next: rendered, CRDs: crds.Writes, Hooks: hook.ForRevision(p.history, p.next, p.cluster, p.task.Policy.NoHooks)}
	if p.task.Policy.ForceReplace && p.next.IsServerSide() && p.next.Is(release.StatusPendingUpgrade) {
		err := errors.New("--force-replace cannot go with server-side apply, which this release uses; add --server-side=false")
		c.Hazards = append(c.Hazards, failure(Contradiction, events.Object{}, err))
	}
	p.secrets = p.newSecretSources(ctx, rendered)
	if err := p.addWrites(ctx, c, p.next.Objects().Documents(), foreseen); err != nil {
		return nil, err
	}
	for _, w := range c.Writes {
		if err := p.CheckOwner(w.Target); err != nil {
			c.Hazards = append(c.Hazards, failure(Foreign, w.Object, err))
		}
	}
	if err := p.addAdoptions(ctx, c); err != nil {
		return nil, err
	}

	// A step that is certain to write looks at its leftovers only afterwards, as a write may be the repair of their API.
	c.Why = p.whyRevised(c)
	if p.task.Preview || c.IsEmpty() || p.dropsCRD() {
		c.Leftovers = p.Leftovers(ctx, rendered.Namespaces, crds)
	}
	if c.Leftovers.Failure != nil && p.dropsCRD() {
		return nil, c.Leftovers.Failure
	}
	c.Hazards = slices.Concat(c.Hazards, lossesOf(c.Surplus), c.Leftovers.Hazards)

	if c.IsEmpty() {
		c.Why = p.whyClusterDiffers(ctx, c)
	}
	if c.IsEmpty() {
		return c, nil
	}
	if !p.next.Is(release.StatusPendingRollback) {
		p.next.CRDs = crds.Compared()
	}
	if err := p.next.CheckSize(); err != nil {
		c.Hazards = append(c.Hazards, failure(TooLarge, events.Object{}, err))
	}
	return c, nil
}

// addWrites marks some of the new revision's objects as the release's, reads them, and guards the claims of its StatefulSets.
func (p *Planner) addWrites(ctx context.Context, c *Change, documents []object.Document, foreseen map[schema.GroupKind]bool) (err error) {
	name := p.history.Name
	for _, d := range documents {
		if d.GetName() == "" {
			return fmt.Errorf("%s: a %s lacks metadata.name, and only a hook can do with generateName", d.Source, d.GetKind())
		}
		manifest.MarkOwned(d.Unstructured, name)
	}
	targets, unresolved := object.Resolve(p.cluster, documents, name.Namespace, func(text string) { c.Warnings = append(c.Warnings, text) })
	for _, u := range unresolved {
		t := &object.Target{Want: u.Unstructured}
		t.Object = object.NameIn(p.cluster, u.Unstructured, name.Namespace)
		c.Unserved = append(c.Unserved, &Write{Target: t, Action: Create})
		if !foreseen[object.KindOf(t.Object)] {
			c.Hazards = append(c.Hazards, Hazard{Kind: Unserved, Object: t.Object, Text: t.Kind + " in " + u.GetAPIVersion(), Err: u.Err})
		}
	}
	for _, t := range targets {
		t.Applied = func() merge.Applied { return p.applied()[t.Object] }
		t.Scaling = func() merge.Scaling { return p.scalingOf(ctx, t.Object, p.next) }
		t.KeepsKey = func(key string) bool { return p.keepsKey(t.Object, key) }
		t.Undo = p.task.undo()
	}
	unread := slices.DeleteFunc(slices.Clone(targets), p.Known.Fill)
	listing := p.cluster.ListMany(ctx, slices.DeleteFunc(object.Names(unread), func(o events.Object) bool { return !p.current()[o] }), manifest.Selector)
	errs := object.Each(unread, func(t *object.Target) error {
		if listing.Fill(t) {
			return nil
		}
		return p.cluster.Read(ctx, t)
	})
	if err := object.JoinErrors(errs); err != nil {
		return err
	}
	c.Writes = writesOf(targets)
	c.Surplus, err = p.retainClaims(ctx, p.guard, p.next.IsServerSide(), targets...)
	return err
}

// Objects lists all that the new revision has: its objects, those of its hooks, and the namespaces that it needs.
func (p *Planner) Objects(namespaces []*corev1.Namespace) []events.Object {
	objects := p.next.WithHooks().Names(p.cluster, p.next.Namespace)
	for _, namespace := range namespaces {
		objects = append(objects, events.Object{Kind: "Namespace", Name: namespace.Name})
	}
	return objects
}

// dropsCRD reports whether an upgrade no longer has a CRD that the revisions before it applied.
func (p *Planner) dropsCRD() bool {
	current := object.SetOf(p.Objects(nil))
	return !p.task.isUndo() && slices.ContainsFunc(p.inventory(), func(o events.Object) bool { return object.IsCRD(o) && !current[o] && p.wasApplied(o) })
}

// lossesOf returns a hazard for each item that would be deleted.
func lossesOf(items []data.Item) (hazards []Hazard) {
	for _, item := range items {
		if item.Loses() {
			hazards = append(hazards, Hazard{Kind: DataLoss, Object: item.Object, Text: item.Holds})
		}
	}
	return hazards
}
