package compare

import (
	"bytes"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Owners says which field managers have set the fields of a live object. It is not safe for concurrent use.
type Owners struct {
	live     Fields
	managers func() []manager
	index    *Index
	// items holds, for each set of a list's items, the element that stands for the item at each place.
	items map[*fieldpath.Set]map[int]fieldpath.PathElement
}

// manager is an entry of the managed fields, with the fields that it lists.
type manager struct {
	entry  metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

// OwnersOf returns the owners of an object's fields. It reads the managed fields only when it is first asked.
func OwnersOf(live *unstructured.Unstructured) Owners {
	managers := sync.OnceValue(func() (all []manager) {
		for _, entry := range live.GetManagedFields() {
			fields := fieldpath.NewSet()
			if entry.FieldsV1 != nil {
				_ = fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // the server wrote it
			}
			all = append(all, manager{entry, fields})
		}
		return all
	})
	return Owners{live: live.Object, managers: managers, index: &Index{}, items: map[*fieldpath.Set]map[int]fieldpath.PathElement{}}
}

// Of returns the entries that own the field at a path, a part of it, or an atomic value that holds it.
func (o Owners) Of(path Path) (owners []metav1.ManagedFieldsEntry) {
	for _, m := range o.managers() {
		if o.owns(m.fields, path, o.live) {
			owners = append(owners, m.entry)
		}
	}
	return owners
}

func (o Owners) owns(set *fieldpath.Set, path Path, parent any) bool {
	if len(path) == 0 {
		return true
	}
	field, found := o.index.At(parent, path[:1])
	element := fieldpath.PathElement{FieldName: &path[0].Name}
	if items := orEmpty[[]any](parent); found && path[0].InList {
		element, found = o.elementsOf(set, items)[o.index.placeOf(items, path[0])]
	}
	if !found {
		return false
	}
	if inner, hasParts := set.Children.Get(element); hasParts {
		return o.owns(inner, path[1:], field)
	}
	return set.Members.Has(element)
}

// elementsOf returns the elements of a set by the places of the items that they stand for.
func (o Owners) elementsOf(set *fieldpath.Set, items []any) map[int]fieldpath.PathElement {
	if elements, known := o.items[set]; known {
		return elements
	}
	elements := map[int]fieldpath.PathElement{}
	note := func(element fieldpath.PathElement) {
		if element.Key == nil {
			return
		}
		for _, i := range o.index.WithKey(items, *element.Key) {
			if _, taken := elements[i]; !taken {
				elements[i] = element
			}
		}
	}
	set.Children.Iterate(note)
	set.Members.Iterate(note)
	o.items[set] = elements
	return elements
}
