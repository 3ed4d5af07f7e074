// Package compare finds the fields in which two versions of an object differ. This one comparison
// decides that a release is unchanged, and gives the diffs, the changes on record and drift. It is pure.
package compare

import (
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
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
	return collect(keysOf(before), nil, content(before), content(after))
}

// Equal reports whether two values have no difference. A field that is null is the same as none.
func Equal(a, b any) bool { return len(collect(nil, nil, a, b)) == 0 }

// collect returns the differences between two versions of the value at a path.
func collect(keys listKeys, path Path, before, after any) (all []Difference) {
	w := walker{keys: keys, path: slices.Clip(path), visit: func(d Difference) {
		d.Path = slices.Clone(d.Path)
		all = append(all, d)
	}}
	w.compare(before, after)
	return all
}

func content(obj *unstructured.Unstructured) Fields {
	if obj == nil {
		return Fields{}
	}
	rest := omit(withData(obj.Object), "apiVersion", "kind", "status")
	metadata, _ := rest["metadata"].(Fields)
	metadata = omit(metadata, "name", "namespace", "uid", "creationTimestamp", "resourceVersion", "generation", "managedFields")
	if annotations := orEmpty[Fields](metadata["annotations"]); annotations[appsv1.DeprecatedTemplateGeneration] != nil {
		metadata["annotations"] = omit(annotations, appsv1.DeprecatedTemplateGeneration)
	}
	rest["metadata"] = metadata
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

// walker goes through two versions of a value, and visits their differences.
type walker struct {
	// path leads to where the walk is, and changes as that goes on.
	path  Path
	keys  listKeys
	visit func(Difference)
}

// enter compares two versions of a field or an item in some way.
func (w *walker) enter(step Element, before, after any, how func(w *walker, before, after any)) {
	w.path = append(w.path, step)
	how(w, before, after)
	w.path = w.path[:len(w.path)-1]
}

func (w *walker) compare(before, after any) {
	switch old := before.(type) {
	case Fields:
		if now, ok := after.(Fields); ok {
			w.compareMaps(old, now, (*walker).compare)
			return
		}
	case []any:
		if now, ok := after.([]any); ok {
			w.compareLists(old, now)
			return
		}
	}
	w.compareWhole(before, after)
}

func (w *walker) compareWhole(before, after any) {
	if !reflect.DeepEqual(before, after) {
		w.visit(Difference{w.path, before, after})
	}
}

func (w *walker) compareMaps(before, after Fields, how func(w *walker, before, after any)) {
	names := slices.AppendSeq(make([]string, 0, max(len(before), len(after))), maps.Keys(before))
	for name := range after {
		if _, listed := before[name]; !listed {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		w.enter(Element{Name: name}, before[name], after[name], how)
	}
}

// compareLists matches items by their keys or else, in lists of one length, by their places.
func (w *walker) compareLists(before, after []any) {
	key := w.keys.of(w.path.FieldName(), before, after)
	switch {
	case key != "":
		w.compareByKey(before, after, key)
	case len(before) == len(after) && allMaps(before):
		for i := range before {
			w.enter(Element{InList: true, Index: i}, before[i], after[i], (*walker).compare)
		}
	default:
		w.compareWhole(before, after)
	}
}

func (w *walker) compareByKey(before, after []any, key string) {
	oldSteps, old := byKey(before, key)
	newSteps, now := byKey(after, key)
	var oldOrder, newOrder []any
	for _, step := range oldSteps {
		w.enter(step, old[step], now[step], (*walker).compare)
		if now[step] != nil {
			oldOrder = append(oldOrder, step.Name)
		}
	}
	for _, step := range newSteps {
		if old[step] != nil {
			newOrder = append(newOrder, step.Name)
		} else {
			w.enter(step, nil, now[step], (*walker).compareWhole)
		}
	}
	w.compareWhole(oldOrder, newOrder)
}

// Leaves splits each part that only one version has into its innermost fields.
func Leaves(all []Difference) []Difference { return appendLeaves(nil, all) }

func appendLeaves(leaves, all []Difference) []Difference {
	for _, d := range all {
		if inner := d.Split(nil); len(inner) == 0 {
			leaves = append(leaves, d)
		} else {
			leaves = appendLeaves(leaves, inner)
		}
	}
	return leaves
}

// Split returns the fields or the keyed items of a part that only one version has, and nothing for any other difference.
// live, which may be nil, is the object that knows the keys of its lists.
func (d Difference) Split(live *unstructured.Unstructured) []Difference {
	keys := keysOf(live)
	switch whole := either(d).(type) {
	case Fields:
		return collect(keys, d.Path, orEmpty[Fields](d.Before), orEmpty[Fields](d.After))
	case []any:
		if keys.of(d.Path.FieldName(), whole) != "" {
			return collect(keys, d.Path, orEmpty[[]any](d.Before), orEmpty[[]any](d.After))
		}
	}
	return nil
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

func orEmpty[T Fields | []any | string](value any) T {
	typed, _ := value.(T)
	return typed
}

// Values visits the keys in which two sets of a chart's values differ. A list counts as
// one value, so that no path holds any of its content. A path is good only during its visit, since all of them
// together can be far larger than the values.
func Values(before, after Fields, visit func(Difference)) {
	w := walker{visit: visit}
	w.compareMaps(before, after, (*walker).compareValues)
}

func (w *walker) compareValues(before, after any) {
	old, wasMap := before.(Fields)
	now, isMap := after.(Fields)
	if (wasMap || before == nil) && (isMap || after == nil) && len(old)+len(now) > 0 {
		w.compareMaps(old, now, (*walker).compareValues)
	} else {
		w.compareWhole(before, after)
	}
}

func allMaps(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool { return orEmpty[Fields](item) == nil })
}
