package helm

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/events"
)

const (
	wouldFail       = "the deploy would fail: "
	dataLossWarning = "DATA LOSS: "
	movesToAnother  = "it moves to another chart"
)

// objectDiff is what would become of one object. It has no action if nothing would.
type objectDiff struct {
	diff.Object
	// overwritten holds the live values that would be lost, by their paths.
	overwritten fields
}

// describeWrite says what writing a target would change.
func (d *differ) describeWrite(w objectWriter, t *target) (objectDiff, error) {
	o := objectDiff{Object: diff.Object{Action: diff.Change, Object: t.Object}}
	if w.check != nil {
		if err := w.check(t); err != nil {
			o.Warnings = append(o.Warnings, wouldFail+err.Error())
		}
	}
	// The server cannot judge what is unknown, nor a resource whose CRD is about to change.
	ask := d.out.Basis.Known && !d.foreseen[kindOf(t.Object)]
	if t.Seen == nil {
		o.Action, o.Fields = diff.Add, d.fieldsOfNew(t)
		if !ask || isCRD(t.Object) { // a CRD can be a megabyte
			return o, nil
		}
		w.dryRun = []string{metav1.DryRunAll}
		_, refusal := w.write(t)
		return d.explain(o, refusal, nil)
	}

	after := w.predictAlone(t)
	o.overwritten = fields{}
	for _, c := range compare.Leaves(compare.Objects(t.Seen, d.withUnknowns(t.Object, after))) {
		o.overwritten[c.Path.String()] = c.Before
	}
	var refusal error
	if ask {
		after, refusal = w.predict(t)
	}
	if apierrors.HasStatusCause(refusal, metav1.CauseTypeFieldManagerConflict) {
		o.Warnings = append(o.Warnings, wouldFail+"others have changed fields that the chart sets; --force-conflicts overwrites them")
		forced := *t
		forced.seized = true
		after, refusal = w.predict(&forced)
	}
	after = d.withUnknowns(t.Object, after)
	applied, owners := w.lastApplied(t), compare.OwnersOf(t.Seen)
	changes := slices.DeleteFunc(withoutDefaults(compare.Objects(t.Seen, after), applied, t.want), func(c compare.Change) bool {
		wanted, _ := c.Path.In(t.want.Object)
		return (!ask || refusal != nil) && c.Before != nil && sameAt(c.Path, applied, t.want) && isAsApplied(owners, c.Path, wanted)
	})
	o.Fields = d.Masker.Fields(t.Seen, after, changes)
	for i, c := range changes {
		// A manager can stay on record for a Secret's data that a chart has since overwritten through stringData.
		if editor := lastEditor(owners, c.Path); editor != nil && !sameAt(c.Path, applied, t.Seen) {
			o.Fields[i].Manager, o.Fields[i].Time = editor.Manager, timeOf(*editor).UTC()
		}
	}
	if len(changes) == 0 && len(o.Warnings) == 0 {
		o.Action = ""
	}
	return d.explain(o, refusal, changes)
}

func (d *differ) describeUnserved(t *target) objectDiff {
	o := objectDiff{Object: diff.Object{Action: diff.Add, Object: t.Object, Fields: d.fieldsOfNew(t)}}
	if !d.foreseen[kindOf(t.Object)] {
		o.Warnings = []string{fmt.Sprintf("the cluster does not serve %s in %s, so the deploy would fail unless something installs that first", t.Kind, t.want.GetAPIVersion())}
	}
	return o
}

// fieldsOfNew lists a new object's content, less what every object of a release has. A CRD's is too long to read.
func (d *differ) fieldsOfNew(t *target) []diff.Field {
	if isCRD(t.Object) {
		return nil
	}
	obj := d.withUnknowns(t.Object, compare.WithData(t.want))
	marks := &unstructured.Unstructured{Object: fields{}}
	d.markOwned(marks)
	label(marks, d.Key)
	bare := compare.Predict(obj, marks, &unstructured.Unstructured{Object: fields{"kind": t.Kind}})
	return d.Masker.Fields(nil, bare, slices.DeleteFunc(compare.Objects(nil, bare), func(c compare.Change) bool { return compare.IsEmpty(c.After) }))
}

// withUnknowns marks the fields of an object that only the deploy will tell.
func (d *differ) withUnknowns(o events.Object, obj *unstructured.Unstructured) *unstructured.Unstructured {
	var marked any = obj.Object
	for _, c := range d.varying[o] {
		marked = c.Path.Set(marked, diff.Unknown)
	}
	content, _ := marked.(fields)
	return &unstructured.Unstructured{Object: content}
}

// withoutDefaults takes the server's defaults out of the parts that are added or removed whole.
func withoutDefaults(changes []compare.Change, applied, want *unstructured.Unstructured) []compare.Change {
	for i, c := range changes {
		if shape, ok := c.Path.In(compare.WithData(want).Object); ok && c.Before == nil {
			changes[i].After = compare.Restrict(c.After, shape)
		}
		if shape, ok := c.Path.In(fieldsIn(applied)); ok && c.After == nil {
			changes[i].Before = compare.Restrict(c.Before, shape)
		}
	}
	return changes
}

// sameAt reports whether two versions of an object, of which the first may be nil, have one value at a path.
func sameAt(path compare.Path, a, b *unstructured.Unstructured) bool {
	if a == nil {
		return false
	}
	left, found := path.In(compare.WithData(a).Object)
	right, _ := path.In(compare.WithData(b).Object)
	return found && reflect.DeepEqual(left, right)
}

// explain turns the server's refusal of a dry run, which may be nil, into warnings.
func (d *differ) explain(o objectDiff, refusal error, changes []compare.Change) (objectDiff, error) {
	const immutable = "IMMUTABLE: %s cannot be changed, so the deploy would fail; delete the object first, or give it another name"
	fixed := immutableFields(o.Object.Object, changes)
	switch {
	case refusal == nil:
	case apierrors.IsInvalid(refusal) && len(fixed) == 0 && len(immutableCauses(refusal)) > 0:
		fixed = immutableCauses(refusal)
	case apierrors.IsInvalid(refusal) && len(fixed) > 0:
	case apierrors.IsForbidden(refusal) && strings.Contains(refusal.Error(), " cannot "), apierrors.IsNotFound(refusal):
		// The user may only read, or the namespace is yet to be made.
	case errors.As(refusal, new(*apierrors.StatusError)):
		o.Warnings = append(o.Warnings, "the server refuses it as the cluster stands: "+d.Redactor.Message(refusal.Error()))
	default:
		return o, fmt.Errorf("try %s: %w", o.Object.Object, refusal)
	}
	if len(fixed) > 0 && (refusal != nil || !d.out.Basis.Known) {
		o.Warnings = append(o.Warnings, fmt.Sprintf(immutable, strings.Join(fixed, " and ")))
	}
	return o, nil
}

// immutablePaths holds the fields that charts often change and Kubernetes does not let them, for where the server does not say.
var immutablePaths = map[string][]string{
	"Deployment": {"spec.selector"}, "DaemonSet": {"spec.selector"}, "Job": {"spec.selector", "spec.template"},
	"StatefulSet":           {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	"PersistentVolumeClaim": {"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.selector"},
	"RoleBinding":           {"roleRef"}, "ClusterRoleBinding": {"roleRef"}, "Secret": {"type"},
}

func immutableFields(o events.Object, changes []compare.Change) []string {
	return slices.DeleteFunc(slices.Clone(immutablePaths[o.Kind]), func(path string) bool {
		return isCustom(o) || !slices.ContainsFunc(changes, func(c compare.Change) bool { return c.Path.Under(path) })
	})
}

// immutableCauses returns the fields that a refusal calls immutable.
func immutableCauses(refusal error) (paths []string) {
	status, ok := errors.AsType[*apierrors.StatusError](refusal)
	if !ok || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.Contains(cause.Message, "immutable") || strings.Contains(cause.Message, "may not change") {
			paths = append(paths, cause.Field)
		}
	}
	return slices.Compact(paths)
}

func describeDeletion(f finding) objectDiff {
	return objectDiff{Object: diff.Object{Action: diff.Delete, Object: f.Object, Warnings: lossWarnings(f)}, overwritten: fields{"uid": string(f.UID)}}
}

// lossWarnings says what would be lost with an object that is to be deleted.
func lossWarnings(f finding) []string {
	switch {
	case isCRD(f.Object):
		return []string{dataLossWarning + "every " + definedKind(f.Seen).Kind + " in the cluster goes with it"}
	case f.data.loses():
		return []string{dataLossWarning + f.data.holds}
	}
	return nil
}
