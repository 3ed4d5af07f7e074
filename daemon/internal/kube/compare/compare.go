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
	var c collector
	c.compare(content(before), content(after))
	return c.found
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
	rest := make(Fields, len(from))
	maps.Copy(rest, from)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// collector gathers differences on a walk through two versions of a value.
type collector struct {
	// path leads to where the walk is.
	path  Path
	found []Difference
}

// enter compares two versions of a field or an item in some way.
func (c *collector) enter(step Element, before, after any, how func(c *collector, before, after any)) {
	c.path = append(c.path, step)
	how(c, before, after)
	c.path = c.path[:len(c.path)-1]
}

func (c *collector) compare(before, after any) {
	switch old := before.(type) {
	case Fields:
		if now, ok := after.(Fields); ok {
			c.compareMaps(old, now, (*collector).compare)
			return
		}
	case []any:
		if now, ok := after.([]any); ok {
			c.compareLists(old, now)
			return
		}
	}
	c.compareWhole(before, after)
}

func (c *collector) compareWhole(before, after any) {
	if !reflect.DeepEqual(before, after) {
		c.found = append(c.found, Difference{slices.Clone(c.path), before, after})
	}
}

func (c *collector) compareMaps(before, after Fields, how func(c *collector, before, after any)) {
	names := slices.AppendSeq(make([]string, 0, max(len(before), len(after))), maps.Keys(before))
	for name := range after {
		if _, listed := before[name]; !listed {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		c.enter(Element{Name: name}, before[name], after[name], how)
	}
}

// compareLists matches items by their keys or else, in lists of one length, by their places.
func (c *collector) compareLists(before, after []any) {
	key := listKey(before, after)
	switch {
	case key != "":
		c.compareByKey(before, after, key)
	case len(before) == len(after) && allMaps(before):
		for i := range before {
			c.enter(Element{InList: true, Index: i}, before[i], after[i], (*collector).compare)
		}
	default:
		c.compareWhole(before, after)
	}
}

func (c *collector) compareByKey(before, after []any, key string) {
	old, now := byKey(before, key), byKey(after, key)
	var oldOrder, newOrder []any
	for _, item := range before {
		id := keyOf(item, key)
		c.enter(Element{InList: true, Key: key, Name: id}, item, now[id], (*collector).compare)
		if now[id] != nil {
			oldOrder = append(oldOrder, id)
		}
	}
	for _, item := range after {
		if id := keyOf(item, key); old[id] != nil {
			newOrder = append(newOrder, id)
		} else {
			c.enter(Element{InList: true, Key: key, Name: id}, nil, item, (*collector).compareWhole)
		}
	}
	c.compareWhole(oldOrder, newOrder)
}

// Leaves splits each part that only one version has into its innermost fields.
func Leaves(all []Difference) []Difference { return appendLeaves(nil, all) }

func appendLeaves(leaves, all []Difference) []Difference {
	for _, d := range all {
		inner := collector{path: slices.Clip(d.Path)}
		switch whole := either(d).(type) {
		case Fields:
			inner.compare(orEmpty[Fields](d.Before), orEmpty[Fields](d.After))
		case []any:
			if listKey(whole) != "" {
				inner.compare(orEmpty[[]any](d.Before), orEmpty[[]any](d.After))
			}
		}
		if len(inner.found) == 0 {
			leaves = append(leaves, d)
		} else {
			leaves = appendLeaves(leaves, inner.found)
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
func Values(before, after Fields) []Difference {
	var c collector
	c.compareMaps(before, after, (*collector).compareValues)
	return c.found
}

func (c *collector) compareValues(before, after any) {
	old, wasMap := before.(Fields)
	now, isMap := after.(Fields)
	if (wasMap || before == nil) && (isMap || after == nil) && len(old)+len(now) > 0 {
		c.compareMaps(old, now, (*collector).compareValues)
	} else {
		c.compareWhole(before, after)
	}
}
