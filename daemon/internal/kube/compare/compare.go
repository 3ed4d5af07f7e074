// Package compare finds the fields in which two versions of an object differ. This one comparison
// decides that a release is unchanged, and gives the diffs, the changes on record and drift. It is pure.
package compare

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Fields is an object of any kind, or a part of one.
type Fields = map[string]any

// Difference is a field that differs. A value is nil where the field is absent.
type Difference struct {
	Path          Path
	Before, After any
}

// Objects returns the changes between two versions of an object, either of which may be nil. A part
// that only one has is one change. It leaves out what names the object, and what changes without its author.
func Objects(before, after *unstructured.Unstructured) []Difference {
	return changes(nil, content(before), content(after))
}

func content(obj *unstructured.Unstructured) Fields {
	if obj == nil {
		return Fields{}
	}
	rest := omit(withData(obj.Object), "apiVersion", "kind", "status")
	metadata, _ := rest["metadata"].(Fields)
	rest["metadata"] = omit(metadata, "name", "namespace", "uid", "creationTimestamp", "resourceVersion", "generation", "managedFields")
	return rest
}

func omit(from Fields, names ...string) Fields {
	rest := Fields{}
	maps.Copy(rest, from)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

func changes(path Path, before, after any) []Difference {
	switch old := before.(type) {
	case Fields:
		if now, ok := after.(Fields); ok {
			return mapChanges(path, old, now, changes)
		}
	case []any:
		if now, ok := after.([]any); ok {
			return listChanges(path, old, now)
		}
	}
	return wholeChange(path, before, after)
}

func wholeChange(path Path, before, after any) []Difference {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	return []Difference{{path, before, after}}
}

func mapChanges(path Path, before, after Fields, inner func(Path, any, any) []Difference) (all []Difference) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		all = append(all, inner(path.with(Element{Name: name}), before[name], after[name])...)
	}
	return all
}

// listChanges matches items by their keys or else, in lists of one length, by their places.
func listChanges(path Path, before, after []any) (all []Difference) {
	key := listKey(before, after)
	if key == "" {
		if len(before) != len(after) || !allMaps(before) {
			return wholeChange(path, before, after)
		}
		for i := range before {
			all = append(all, changes(path.with(Element{InList: true, Index: i}), before[i], after[i])...)
		}
		return all
	}

	old, now := byKey(before, key), byKey(after, key)
	var oldOrder, newOrder []any
	for _, item := range before {
		id := keyOf(item, key)
		all = append(all, changes(path.with(Element{InList: true, Key: key, Name: id}), item, now[id])...)
		if now[id] != nil {
			oldOrder = append(oldOrder, id)
		}
	}
	for _, item := range after {
		if id := keyOf(item, key); old[id] != nil {
			newOrder = append(newOrder, id)
		} else {
			all = append(all, Difference{path.with(Element{InList: true, Key: key, Name: id}), nil, item})
		}
	}
	return append(all, wholeChange(path, oldOrder, newOrder)...)
}

// Leaves splits each part that only one version has into its innermost fields.
func Leaves(all []Difference) (leaves []Difference) {
	for _, c := range all {
		var inner []Difference
		switch whole := either(c).(type) {
		case Fields:
			inner = changes(c.Path, orEmpty[Fields](c.Before), orEmpty[Fields](c.After))
		case []any:
			if listKey(whole) != "" {
				inner = changes(c.Path, orEmpty[[]any](c.Before), orEmpty[[]any](c.After))
			}
		}
		if len(inner) == 0 {
			leaves = append(leaves, c)
		} else {
			leaves = append(leaves, Leaves(inner)...)
		}
	}
	return leaves
}

// either returns the value of a field that only one version has, and nil for any other.
func either(c Difference) any {
	switch {
	case c.Before == nil:
		return c.After
	case c.After == nil:
		return c.Before
	}
	return nil
}

func orEmpty[T Fields | []any](value any) T {
	typed, _ := value.(T)
	return typed
}

// Values returns the keys in which two sets of a chart's values differ. A list counts as
// one value, so that no path holds any of its content.
func Values(before, after Fields) []Difference { return mapChanges(nil, before, after, valueChanges) }

func valueChanges(path Path, before, after any) []Difference {
	old, wasMap := before.(Fields)
	now, isMap := after.(Fields)
	if (wasMap || before == nil) && (isMap || after == nil) && len(old)+len(now) > 0 {
		return mapChanges(path, old, now, valueChanges)
	}
	return wholeChange(path, before, after)
}
