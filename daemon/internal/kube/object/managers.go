package object

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// chartManagers are the field managers under which charts are applied, by Helm, Zarf and decklog.
var chartManagers = []string{"helm", "zarf"}

// fromChart reports whether an entry lists fields that a chart set.
func fromChart(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "" && slices.Contains(chartManagers, entry.Manager)
}

// ownedFields returns the fields that some managers own.
func ownedFields(entries []metav1.ManagedFieldsEntry) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, entry := range entries {
		set := fieldpath.NewSet()
		if entry.FieldsV1 != nil && set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil {
			all = all.Union(set)
		}
	}
	return all
}

// othersFields returns the fields of an object that no chart owns, and someone else does.
func othersFields(live *unstructured.Unstructured) *fieldpath.Set {
	var charts, others []metav1.ManagedFieldsEntry
	for _, entry := range live.GetManagedFields() {
		if fromChart(entry) {
			charts = append(charts, entry)
		} else {
			others = append(others, entry)
		}
	}
	return ownedFields(others).Difference(ownedFields(charts)).Leaves()
}

// disputedFields returns the fields that an error names as conflicts, of those that someone other than a chart owns.
func disputedFields(err error, live *unstructured.Unstructured) *fieldpath.Set {
	disputed := fieldpath.NewSet()
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil || live == nil {
		return disputed
	}
	named := map[string]bool{}
	for _, cause := range status.ErrStatus.Details.Causes {
		named[cause.Field] = true
	}
	for path := range ownedFields(slices.DeleteFunc(live.GetManagedFields(), fromChart)).All() {
		if named[path.String()] {
			disputed.Insert(path.Copy())
		}
	}
	return disputed
}

// takeOverPatch returns the JSON patch that makes one manager the applier of all the fields
// that charts have given an object. It returns nil if that is so already, or there is no object.
func takeOverPatch(live *unstructured.Unstructured, manager string) ([]byte, error) {
	if live == nil {
		return nil, nil
	}
	all := live.GetManagedFields()
	charts := slices.DeleteFunc(slices.Clone(all), func(entry metav1.ManagedFieldsEntry) bool { return !fromChart(entry) })
	if len(charts) == 0 || len(charts) == 1 && charts[0].Manager == manager && charts[0].Operation == metav1.ManagedFieldsOperationApply {
		return nil, nil
	}
	// Paths mean something only in the version that they were written for.
	merged := slices.MaxFunc(charts, byTime)
	fields, err := ownedFields(slices.DeleteFunc(charts, func(entry metav1.ManagedFieldsEntry) bool { return entry.APIVersion != merged.APIVersion })).ToJSON()
	if err != nil {
		return nil, err
	}
	merged.Manager, merged.Operation, merged.FieldsV1 = manager, metav1.ManagedFieldsOperationApply, metav1.NewFieldsV1(string(fields))
	entries, err := json.Marshal(append(slices.DeleteFunc(all, fromChart), merged))
	// The version makes it a conflict if anyone has written since.
	return fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/managedFields","value":%s},{"op":"replace","path":"/metadata/resourceVersion","value":%q}]`,
		entries, live.GetResourceVersion()), err
}

// Editor is a field manager other than a chart's.
type Editor struct {
	Manager string
	// Time is that of its last write to the object.
	Time time.Time
}

// LastEditor returns whoever but a chart has set a field last. It is zero if nobody has.
func LastEditor(owners compare.Owners, path compare.Path) Editor {
	others := slices.DeleteFunc(owners.Of(path), fromChart)
	if len(others) == 0 {
		return Editor{}
	}
	last := slices.MaxFunc(others, byTime)
	return Editor{last.Manager, timeOf(last).UTC()}
}

// IsAsApplied reports whether nobody has changed a live field since a chart gave it a value. If the two differ all the same,
// that is the doing of the server or a webhook. A field without an owner has been edited: a scale to zero leaves none.
func IsAsApplied(owners compare.Owners, path compare.Path, applied any) bool {
	return LastEditor(owners, path) == Editor{} && (len(owners.Of(path)) > 0 || applied == "")
}

func byTime(a, b metav1.ManagedFieldsEntry) int { return timeOf(a).Compare(timeOf(b)) }

func timeOf(entry metav1.ManagedFieldsEntry) time.Time {
	return cmp.Or(entry.Time, &metav1.Time{}).Time
}

// without returns a copy of an object that lacks some fields. It leaves the keys of a list's items.
func without(obj *unstructured.Unstructured, set *fieldpath.Set) *unstructured.Unstructured {
	obj = obj.DeepCopy()
	var index compare.Index
	for path := range set.All() {
		removeField(&index, obj.Object, path)
	}
	return obj
}

func removeField(index *compare.Index, parent Fields, path fieldpath.Path) {
	if len(path) == 0 || path[0].FieldName == nil {
		return
	}
	name, rest := *path[0].FieldName, path[1:]
	if len(rest) == 0 {
		delete(parent, name)
		return
	}
	if rest[0].Key == nil {
		removeField(index, Child(parent, name), rest)
		return
	}
	key, rest := *rest[0].Key, rest[1:]
	isKey := len(rest) == 1 && slices.ContainsFunc(key, func(part value.Field) bool { return rest[0].FieldName != nil && part.Name == *rest[0].FieldName })
	list, _ := parent[name].([]any)
	for _, i := range index.WithKey(list, key) {
		if item, _ := list[i].(Fields); !isKey {
			removeField(index, item, rest)
		}
	}
}
