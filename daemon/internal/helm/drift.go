package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

const (
	// ignoreDriftAnnotation is "true" for a whole object, or lists paths with commas between them.
	ignoreDriftAnnotation = "decklog.dev/ignore-drift"
	// editsPerDrift bounds the edited fields on record.
	editsPerDrift = 50
)

// ObjectSelector selects the objects of Helm's releases.
const ObjectSelector = managedByLabel + "=Helm"

// ObjectDrift is the drift of an object, as it is recorded and as it is shown.
type ObjectDrift struct {
	events.Drift
	// Fields go from the deployed value to the live one.
	Fields []diff.Field
	// Unrepairable says why a repair may not touch it.
	Unrepairable string
}

// DriftOptions shape a search for drift.
type DriftOptions struct {
	FieldManager string
	Masker       compare.Masker
	// Only, if set, selects the objects to compare.
	Only func(events.Object) bool
}

// Drift compares a baseline's objects with the live ones, and changes nothing.
func (c *Client) Drift(ctx context.Context, b *Baseline, opts DriftOptions) ([]ObjectDrift, error) {
	t := Try{Step: events.Step{StepRef: events.StepRef{Release: b.Release}}, FieldManager: opts.FieldManager}
	found, err := c.newWork(ctx, t, &history{}).findDrift(b, opts.Only)
	if err != nil {
		return nil, errors.New(c.Redactor.Message(err.Error()))
	}
	opts.Masker.BlindBefore, opts.Masker.BlindAfter = b.blind, b.blind
	var all []ObjectDrift
	for _, f := range found {
		all = append(all, f.describe(b.Release, opts.Masker))
	}
	return all, nil
}

// drifted is an object that is not as deployed. Its target wants what would repair it.
type drifted struct {
	*target
	// changes go from the deployed value to the live one. There are none if the object is gone.
	changes []compare.Change
	// pruned is set if one of them is a field that the server drops, because its CRD lacks it.
	pruned bool
}

func (w *work) findDrift(b *Baseline, only func(events.Object) bool) ([]*drifted, error) {
	var targets []*target
	for _, o := range b.order {
		if only == nil || only(o) {
			// Through stringData, a repair would not take a Secret's fields back from whoever has edited them.
			targets = append(targets, &target{Subject: health.Subject{Object: o}, want: compare.WithData(b.manifest[o].DeepCopy())})
		}
	}
	all, err := collect(targets, func(t *target) (*drifted, error) {
		return objectWriter{work: w, method: b.method}.compareLive(t, b.Drift != nil)
	})
	return slices.DeleteFunc(all, func(d *drifted) bool { return d == nil }), err
}

// compareLive reads a target's object, and returns nil unless it has drifted. With byHelm, the charts' own managers count as others.
func (w objectWriter) compareLive(t *target, byHelm bool) (*drifted, error) {
	ignored := ignoredPaths(t.want)
	if err := w.readAsDeployed(t); err != nil {
		return nil, err
	}
	if t.Seen == nil || t.Seen.GetDeletionTimestamp() != nil {
		if slices.Contains(ignored, "*") || health.Expires(t.want) {
			return nil, nil
		}
		return &drifted{target: t}, nil
	}
	w.learn([]document{{Unstructured: t.Seen}})
	ignored = append(ignored, ignoredPaths(t.Seen)...)

	// A policy that is there to keep stored data is no drift.
	if retentionPolicy(t.Seen, "whenScaled") == "Retain" {
		if _, err := w.retainClaims(false, t); err != nil {
			return nil, err
		}
	}

	t.seized = true
	after, refusal := w.predict(t)
	if refusal != nil && !errors.As(refusal, new(*apierrors.StatusError)) {
		return nil, fmt.Errorf("compare %s: %w", t.Object, refusal)
	}
	// A dry run has dropped the same fields as the deploy did.
	var dropped []compare.Change
	if isCustom(t.Object) && isUnknownField(w.checkNothingDropped(t, after)) {
		whole := compare.Predict(after, nil, t.want)
		dropped, after = compare.Objects(after, whole), whole
	}
	want, owners := t.want.Object, compare.OwnersOf(t.Seen)
	var changes []compare.Change
	for _, c := range withoutDefaults(compare.Objects(t.Seen, after), nil, t.want) {
		wanted, set := c.Path.In(want)
		switch {
		case !set && c.After != nil: // it is a default
		case refusal != nil && c.Before != nil && !byHelm && isAsApplied(owners, c.Path, wanted):
		case c.Path.Under(ignored...), set && isPlaceholder(c.Path, wanted), c.Path.String() == "spec.replicas" && w.isAutoscaled(t.Object, lastEditor(owners, c.Path)):
			want, _ = c.Path.Set(want, c.Before).(fields)
			t.want = &unstructured.Unstructured{Object: want}
		default:
			changes = append(changes, compare.Change{Path: c.Path, Before: c.After, After: c.Before})
		}
	}
	if len(changes) == 0 {
		return nil, nil
	}
	pruned := slices.ContainsFunc(changes, func(c compare.Change) bool {
		return slices.ContainsFunc(dropped, func(d compare.Change) bool { return slices.Equal(c.Path, d.Path) })
	})
	return &drifted{t, changes, pruned}, nil
}

// readAsDeployed reads a target's object in the version that it was deployed in. If the cluster serves its kind in none, it is gone.
func (w *work) readAsDeployed(t *target) error {
	served, err := w.target(document{Unstructured: t.want})
	if meta.IsNoMatchError(err) {
		if live, err := w.fetch(&t.Subject); live == nil {
			return err
		}
		served, err = w.target(document{Unstructured: t.want})
	}
	if err != nil {
		return fmt.Errorf("look for %s: %w", t.Object, err)
	}
	*t = *served
	if err := w.read(t); !apierrors.IsNotFound(err) {
		return err
	}
	t.Seen, err = w.fetch(&t.Subject) // discovery is out of date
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
func (w *work) isAutoscaled(o events.Object, setBy *metav1.ManagedFieldsEntry) bool {
	autoscalers, err := w.Clients.Core.AutoscalingV2().HorizontalPodAutoscalers(o.Namespace).List(w.ctx, metav1.ListOptions{})
	if err != nil {
		return setBy != nil && setBy.Manager == "kube-controller-manager"
	}
	return slices.ContainsFunc(autoscalers.Items, func(a autoscalingv2.HorizontalPodAutoscaler) bool {
		return a.Spec.ScaleTargetRef.Kind == o.Kind && a.Spec.ScaleTargetRef.Name == o.Name
	})
}

func (d drifted) describe(name events.Release, masker compare.Masker) ObjectDrift {
	out := ObjectDrift{Drift: events.Drift{Kind: events.DriftDeleted, Release: name, Object: d.Object}}
	if err := d.unrepairable(name); err != nil {
		out.Unrepairable = err.Error()
	}
	if len(d.changes) == 0 {
		return out
	}
	out.Kind, out.Fields = events.DriftEdited, masker.Fields(d.want, d.Seen, d.changes)
	owners := compare.OwnersOf(d.Seen)
	for i, c := range d.changes {
		if editor := lastEditor(owners, c.Path); editor != nil {
			out.Fields[i].Manager, out.Fields[i].Time = editor.Manager, timeOf(*editor).UTC()
		}
	}
	for i, field := range out.Fields[:min(len(out.Fields), editsPerDrift)] {
		out.Edits = append(out.Edits, events.Edit{Path: masker.Path(d.changes[i].Path), Manager: field.Manager, Time: field.Time})
	}
	return out
}

func (d drifted) unrepairable(name events.Release) error {
	switch {
	case d.Client == nil:
		return errors.New("the cluster no longer serves its kind")
	case d.Seen == nil:
		return nil
	case d.Seen.GetDeletionTimestamp() != nil:
		return errors.New("it is still being deleted")
	case d.pruned:
		return errors.New("the cluster's CRD does not know all of its fields; update the CRD first")
	}
	if by := owner(d.Seen.GetAnnotations()); by != "" && by != name.String() {
		return errors.New("it now belongs to release " + by)
	}
	return nil
}
