package compare

import (
	"bytes"
	"slices"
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

// Share is how much of a field a manager owns.
type Share int

const (
	noShare Share = iota
	// Part is for a manager that owns only something inside the field.
	Part
	// Whole is for one that has set the field itself.
	Whole
	// Enclosing is for the owner of an atomic value that holds the field.
	Enclosing
)

// Owner is a field manager, with its share of one field.
type Owner struct {
	metav1.ManagedFieldsEntry
	Share Share
}

// Of returns the managers that have a share of the field at a path.
func (o Owners) Of(path Path) (owners []Owner) {
	managers := o.managers()
	shares, depths := make([]Share, len(managers)), make([]int, len(managers))
	for i, m := range managers {
		shares[i], depths[i] = o.shareOf(m.fields, path, o.live)
	}
	for i, m := range managers {
		// A manager that has lost all the fields of a map is on record for it as for an atomic one, of which nobody owns a part.
		if shares[i] != noShare && (shares[i] != Enclosing || depths[i] == slices.Max(depths)) {
			owners = append(owners, Owner{m.entry, shares[i]})
		}
	}
	return owners
}

// shareOf also returns how many steps of the path lead to a value of which the set has parts.
func (o Owners) shareOf(set *fieldpath.Set, path Path, parent any) (_ Share, depth int) {
	field, found := o.index.At(parent, path[:1])
	element := fieldpath.PathElement{FieldName: &path[0].Name}
	if items := orEmpty[[]any](parent); found && path[0].InList {
		element, found = o.elementsOf(set, items)[o.index.placeOf(items, path[0])]
	}
	if !found {
		return noShare, 0
	}
	inner, hasParts := set.Children.Get(element)
	switch isMember, isLast := set.Members.Has(element), len(path) == 1; {
	case isLast && isMember:
		return Whole, 0
	case isLast && hasParts:
		return Part, 0
	case hasParts:
		share, depth := o.shareOf(inner, path[1:], field)
		return share, depth + 1
	case isMember:
		return Enclosing, 0
	}
	return noShare, 0
}

// elementsOf returns the elements of a set by the places of the items that they stand for.
func (o Owners) elementsOf(set *fieldpath.Set, items []any) map[int]fieldpath.PathElement {
	if elements, known := o.items[set]; known {
		return elements
	}
	elements := map[int]fieldpath.PathElement{}
	note := func(element fieldpath.PathElement) {
		var places []int
		if element.Key != nil {
			places = o.index.WithKey(items, *element.Key)
		} else if element.Value != nil {
			places = o.index.placesBy(items, ownValue)[idOf(*element.Value)]
		}
		for _, i := range places {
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
