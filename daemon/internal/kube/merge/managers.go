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

// TakeOverPatch returns the JSON patch that makes one manager the applier of all the fields
// that charts have given an object. It returns nil if that is so already, or there is no object.
func TakeOverPatch(live *unstructured.Unstructured, manager string) ([]byte, error) {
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

func byTime(a, b metav1.ManagedFieldsEntry) int { return timeOf(a).Compare(timeOf(b)) }

func timeOf(entry metav1.ManagedFieldsEntry) time.Time {
	return cmp.Or(entry.Time, &metav1.Time{}).Time
}
