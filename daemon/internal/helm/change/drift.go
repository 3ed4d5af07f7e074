package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// ignoreDriftAnnotation is "true" for a whole object, or lists paths with commas between them.
const ignoreDriftAnnotation = "decklog.dev/ignore-drift"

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
		// Through stringData, a repair would not take a Secret's fields back from whoever has edited them.
		known[o].Target = &object.Target{Subject: health.Subject{Object: o}, Want: compare.WithData(d.Unstructured)}
	}
	return all, object.JoinErrors(object.Each(all, func(d *Drift) error { return p.compareLive(ctx, d, deployed.IsServerSide(), byHelm) }))
}

func (p *Planner) nameIn(o events.Object, r *history.Revision) events.Object {
	o.Namespace = cmp.Or(o.Namespace, r.Namespace)
	return p.cluster.Name(o)
}

// compareLive reads an object, and fills in how it has drifted.
func (p *Planner) compareLive(ctx context.Context, d *Drift, serverSide, byHelm bool) error {
	ignored := ignoredPaths(d.Want)
	if err := p.readAsDeployed(ctx, d.Target); err != nil {
		return err
	}
	if d.Seen == nil || d.Seen.GetDeletionTimestamp() != nil {
		if !slices.Contains(ignored, "*") && !health.Expires(d.Want) {
			d.Action, d.Unrepairable = Create, p.whyUnrepairable(d.Target, false)
		}
		return nil
	}
	ignored = append(ignored, ignoredPaths(d.Seen)...)

	// A policy that is there to keep stored data is no drift.
	if data.RetainsWhenScaled(d.Seen) {
		if _, err := p.RetainClaims(ctx, serverSide, d.Target); err != nil {
			return err
		}
	}

	d.Force = true
	after, refusal := object.Predict(ctx, p.cluster, d.Target, p.task.WriteOptions(serverSide))
	if refusal != nil && !object.IsRefusal(refusal) {
		return fmt.Errorf("compare %s: %w", d.Object, refusal)
	}
	// A dry run has dropped the same fields as the deploy did.
	dropped := map[string]bool{}
	if object.IsCustom(d.Object) && p.cluster.DropsFields(ctx, d.Target, after) {
		whole := compare.Predict(after, nil, d.Want)
		for _, f := range compare.Objects(after, whole) {
			dropped[f.Path.String()] = true
		}
		after = whole
	}
	owners := compare.OwnersOf(d.Seen)
	var index compare.Index
	var accepted []compare.Difference // a repair leaves these as they are
	for _, f := range withoutDefaults(compare.Objects(d.Seen, after), nil, d.Want) {
		wanted, set := index.At(d.Want.Object, f.Path)
		editor := object.LastEditor(owners, f.Path)
		switch {
		case !set && f.After != nil: // it is a default
		case refusal != nil && f.Before != nil && !byHelm && object.IsAsApplied(owners, f.Path, wanted):
		case f.Path.Under(ignored...), set && isPlaceholder(f.Path, wanted), f.Path.String() == "spec.replicas" && p.isAutoscaled(ctx, d.Object, editor):
			accepted = append(accepted, compare.Difference{Path: f.Path, After: f.Before})
		default:
			d.Fields = append(d.Fields, compare.Difference{Path: f.Path, Before: f.After, After: f.Before})
			d.Editors = append(d.Editors, editor)
		}
	}
	d.Want = &unstructured.Unstructured{Object: compare.Patch(d.Want.Object, accepted)}
	if len(d.Fields) > 0 {
		unknownToCRD := slices.ContainsFunc(d.Fields, func(f compare.Difference) bool { return dropped[f.Path.String()] })
		d.Action, d.Unrepairable = Update, p.whyUnrepairable(d.Target, unknownToCRD)
	}
	return nil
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

func ignoredPaths(obj *unstructured.Unstructured) (patterns []string) {
	for pattern := range strings.SplitSeq(obj.GetAnnotations()[ignoreDriftAnnotation], ",") {
		switch pattern = strings.TrimSpace(pattern); pattern {
		case "", "false":
		case "true":
			patterns = append(patterns, "*")
		default:
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// isPlaceholder reports whether a chart leaves a field for a controller to fill, as with the rules of an aggregated role.
func isPlaceholder(path compare.Path, wanted any) bool {
	return compare.IsEmpty(wanted) || wanted == "" && path.Under("*.caBundle")
}

// isAutoscaled reports whether an autoscaler decides an object's replicas. One who may not see autoscalers goes by who has set them.
func (p *Planner) isAutoscaled(ctx context.Context, o events.Object, setBy object.Editor) bool {
	autoscalers, err := p.cluster.List(ctx, autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers"), o.Namespace)
	if err != nil {
		return setBy.Manager == "kube-controller-manager"
	}
	return slices.ContainsFunc(autoscalers, func(a unstructured.Unstructured) bool {
		scaled := object.Child(a.Object, "spec", "scaleTargetRef")
		return scaled["kind"] == o.Kind && scaled["name"] == o.Name
	})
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
