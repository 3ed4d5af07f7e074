package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Drift is an object of a deployed revision, with the write that would repair it. Its action is [Leave]
// if it is as deployed, and [Create] if it is gone. Its fields go from the deployed value to the live one.
type Drift struct {
	Write
	// Unrepairable says why a repair may not touch it.
	Unrepairable error
}

// Drift compares those of a deployed revision's objects that match with the live ones.
// With byHelm, another tool has made a revision since, so the charts' own field managers count as others.
func (p *Planner) Drift(ctx context.Context, deployed *history.Revision, byHelm bool, match func(events.Object) bool) ([]*Drift, error) {
	var all []*Drift
	known := map[events.Object]*Drift{}
	for _, d := range deployed.Objects().Select(func(o events.Object) bool { return match(p.nameIn(o, deployed)) }) {
		manifest.MarkOwned(d.Unstructured, p.history.Name)
		o := object.NameIn(p.cluster, d.Unstructured, deployed.Namespace)
		if known[o] == nil {
			known[o] = &Drift{}
			all = append(all, known[o])
		}
		known[o].Target = &object.Target{Subject: health.Subject{Object: o}, Want: merge.Clean(d.Unstructured)}
	}
	return all, object.JoinErrors(object.Each(all, func(d *Drift) error { return p.compareLive(ctx, d, deployed, byHelm) }))
}

func (p *Planner) nameIn(o events.Object, r *history.Revision) events.Object {
	o.Namespace = cmp.Or(o.Namespace, r.Namespace)
	return p.cluster.Name(o)
}

// compareLive reads an object, and fills in how it has drifted. That is what a forced write of the deployed content would
// change, with what people have added. So whatever a deploy leaves to others is no drift.
func (p *Planner) compareLive(ctx context.Context, d *Drift, deployed *history.Revision, byHelm bool) error {
	if err := p.readAsDeployed(ctx, d.Target); err != nil {
		return err
	}
	if d.Seen == nil || d.Seen.GetDeletionTimestamp() != nil {
		if !merge.Ignores(d.Want) && !health.Expires(d.Want) {
			d.Action, d.Unrepairable = Create, p.whyUnrepairable(d.Target, false)
		}
		return nil
	}
	serverSide := deployed.IsServerSide()
	d.Force = true
	d.Restore = true
	d.Applied = func() merge.Applied { return merge.Applied{d.Want} }
	d.Scaling = func() merge.Scaling { return p.scalingOf(ctx, d.Object, deployed) }
	d.KeepsKey = func(string) bool { return true } // only the chart's templates would tell

	// A policy that is there to keep stored data is no drift.
	if data.RetainsWhenScaled(d.Seen) {
		if _, err := p.RetainClaims(ctx, serverSide, d.Target); err != nil {
			return err
		}
	}

	how, plan := p.task.WriteOptions(serverSide), d.Plan(serverSide)
	after, refusal := object.Predict(ctx, p.cluster, d.Target, plan, how)
	if apierrors.IsInvalid(refusal) && plan.NeedsPatch {
		// What cannot be removed was there from the start, as in an object that has been adopted.
		d.Restore = false
		plan = d.Plan(serverSide)
		after, refusal = object.Predict(ctx, p.cluster, d.Target, plan, how)
	}
	if refusal != nil && !object.IsRefusal(refusal) {
		return fmt.Errorf("compare %s: %w", d.Object, refusal)
	}
	// A dry run has dropped the same fields as the deploy did.
	dropped := map[string]bool{}
	if object.IsCustom(d.Object) && p.cluster.DropsFields(ctx, d.Target, after) {
		whole := compare.Predict(after, nil, plan.Want)
		for _, f := range compare.Objects(after, whole) {
			dropped[f.Path.String()] = true
		}
		after = whole
	}
	d.findEdits(plan, after, refusal != nil && !byHelm)
	if len(d.Fields) > 0 {
		unknownToCRD := slices.ContainsFunc(d.Fields, func(f compare.Difference) bool { return dropped[f.Path.String()] })
		d.Action, d.Unrepairable = Update, p.whyUnrepairable(d.Target, unknownToCRD)
	}
	return nil
}

// findEdits fills in the fields that a repair would change, given the object as that would leave it.
// byOwners is set if that is only a prediction, so that the fields' owners have to tell an edit from the work of a webhook.
func (d *Drift) findEdits(plan *merge.Plan, repaired *unstructured.Unstructured, byOwners bool) {
	editors := plan.Editors()
	var index compare.Index
	for _, f := range withoutDefaults(compare.Objects(d.Seen, repaired), nil, plan.Want) {
		wanted, isSet := index.At(plan.Want.Object, f.Path)
		editor := editors.Last(f.Path)
		switch {
		case !isSet && f.After != nil && !editor.IsPerson(): // it is a default
		case byOwners && f.Before != nil && editors.IsUntouched(f.Path, wanted):
		default:
			d.Fields = append(d.Fields, compare.Difference{Path: f.Path, Before: f.After, After: f.Before})
			d.Editors = append(d.Editors, editor)
		}
	}
}

// readAsDeployed reads a target's object in the version that it was deployed in. If the cluster serves its kind in none, it is gone.
func (p *Planner) readAsDeployed(ctx context.Context, t *object.Target) error {
	namespace := p.history.Name.Namespace
	served, err := p.cluster.Target(t.Want, namespace)
	if meta.IsNoMatchError(err) {
		if t.Subject, err = p.cluster.Find(ctx, t.Object); t.Seen == nil {
			return err
		}
		served, err = p.cluster.Target(t.Want, namespace)
	}
	if err != nil {
		return fmt.Errorf("look for %s: %w", t.Object, err)
	}
	*t = *served
	if err := p.cluster.ReadOnce(ctx, t); !apierrors.IsNotFound(err) {
		return err
	}
	live, err := p.cluster.Find(ctx, t.Object) // discovery is out of date
	t.Seen, t.Client = live.Seen, cmp.Or(live.Client, t.Client)
	return err
}

func (p *Planner) whyUnrepairable(t *object.Target, unknownToCRD bool) error {
	switch {
	case t.Client == nil:
		return errors.New("the cluster no longer serves its kind")
	case t.Seen == nil:
		return nil
	case t.Seen.GetDeletionTimestamp() != nil:
		return errors.New("it is still being deleted")
	case unknownToCRD:
		return errors.New("the cluster's CRD does not know all of its fields; update the CRD first")
	case !isUnmarked(t.Seen) && !p.isOwn(t.Seen):
		return errors.New("it now belongs to release " + manifest.Owner(t.Seen.GetAnnotations()))
	}
	return nil
}
