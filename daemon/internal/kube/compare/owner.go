package compare

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Owners says which field managers have set the fields of a live object.
type Owners struct {
	live    Fields
	entries []metav1.ManagedFieldsEntry
	sets    []*fieldpath.Set
}

// OwnersOf reads an object's managed fields.
func OwnersOf(live *unstructured.Unstructured) Owners {
	o := Owners{live: live.Object, entries: live.GetManagedFields()}
	for _, entry := range o.entries {
		set := fieldpath.NewSet()
		if entry.FieldsV1 != nil {
			_ = set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // the server wrote it
		}
		o.sets = append(o.sets, set)
	}
	return o
}

// Of returns the entries that own the field at a path, a part of it, or an atomic value that holds it.
func (o Owners) Of(path Path) (owners []metav1.ManagedFieldsEntry) {
	for i, set := range o.sets {
		if owns(set, path, o.live) {
			owners = append(owners, o.entries[i])
		}
	}
	return owners
}

func owns(set *fieldpath.Set, path Path, parent any) bool {
	if len(path) == 0 {
		return true
	}
	field, found := path[:1].In(parent)
	leadsThere := func(element fieldpath.PathElement) bool {
		if element.Key != nil {
			return path[0].InList && HasKey(orEmpty[Fields](field), *element.Key)
		}
		return element.FieldName != nil && !path[0].InList && *element.FieldName == path[0].Name
	}
	if !found {
		return false
	}
	for _, element := range slices.Collect(set.Children.All()) { // that iterator panics if it is left early
		if inner, _ := set.Children.Get(element); leadsThere(element) {
			return owns(inner, path[1:], field)
		}
	}
	return slices.ContainsFunc(slices.Collect(set.Members.All()), leadsThere)
}

// HasKey reports whether an item of a list has a key. A part that it leaves to the server's default matches.
func HasKey(item Fields, key value.FieldList) bool {
	return !slices.ContainsFunc(key, func(part value.Field) bool {
		return item[part.Name] != nil && !value.Equals(value.NewValueInterface(item[part.Name]), part.Value)
	})
}
