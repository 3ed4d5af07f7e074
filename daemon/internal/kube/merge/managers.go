package merge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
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

// keeper is the field manager of the keys that a Secret keeps beyond its chart. Without
// an owner they would go with the next apply, by any tool, that has only stringData.
const keeper = "decklog"

// TakeOverPatch returns the JSON patch that makes one manager the applier of all the fields that charts have
// given an object, and gives a Secret's kept keys an owner. It returns nil if there is nothing to do, or no object.
func TakeOverPatch(live *unstructured.Unstructured, manager string, keptKeys ...string) ([]byte, error) {
	if live == nil {
		return nil, nil
	}
	all := live.GetManagedFields()
	charts := slices.DeleteFunc(slices.Clone(all), func(entry metav1.ManagedFieldsEntry) bool { return !fromChart(entry) })
	isTakenOver := len(charts) == 1 && charts[0].Manager == manager && charts[0].Operation == metav1.ManagedFieldsOperationApply
	if len(charts) == 0 || isTakenOver && len(keptKeys) == 0 {
		return nil, nil
	}
	// Paths mean something only in the version that they were written for.
	merged := slices.MaxFunc(charts, byTime)
	fields := ownedFields(slices.DeleteFunc(charts, func(entry metav1.ManagedFieldsEntry) bool { return entry.APIVersion != merged.APIVersion }))
	all = append(slices.DeleteFunc(all, fromChart), reassigned(merged, manager, metav1.ManagedFieldsOperationApply, fields))
	if len(keptKeys) > 0 {
		kept := ownedFields(slices.DeleteFunc(slices.Clone(all), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != keeper }))
		for _, key := range keptKeys {
			kept.Insert(fieldpath.MakePathOrDie("data", key))
		}
		all = slices.DeleteFunc(all, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == keeper })
		all = append(all, reassigned(merged, keeper, metav1.ManagedFieldsOperationUpdate, kept))
	}
	entries, err := json.Marshal(all)
	// The version makes it a conflict if anyone has written since.
	return fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/managedFields","value":%s},{"op":"replace","path":"/metadata/resourceVersion","value":%q}]`,
		entries, live.GetResourceVersion()), err
}

// reassigned returns an entry of the same time and API version as another.
func reassigned(entry metav1.ManagedFieldsEntry, manager string, operation metav1.ManagedFieldsOperationType, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	encoded, _ := fields.ToJSON() // it holds only what JSON can
	entry.Manager = manager
	entry.Operation = operation
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return entry
}

func byTime(a, b metav1.ManagedFieldsEntry) int { return timeOf(a).Compare(timeOf(b)) }

func timeOf(entry metav1.ManagedFieldsEntry) time.Time {
	return cmp.Or(entry.Time, &metav1.Time{}).Time
}
