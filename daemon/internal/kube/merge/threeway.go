package merge

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	jsonpatch "github.com/evanphx/json-patch"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// overlay returns the union of two versions of an object, or the newer one if they cannot be merged.
func overlay(older, newer *unstructured.Unstructured) *unstructured.Unstructured {
	base, _ := json.Marshal(older) // both were decoded from JSON
	patch, _ := json.Marshal(newer)
	union, err := shapeOf(newer, older).patched(base, patch)
	if err != nil {
		return newer
	}
	return union
}

// Patch is a request that changes an object. Its body is empty if there is nothing to change.
type Patch struct {
	Type types.PatchType
	Body []byte
}

// ThreeWay returns the patch that gives a live object the fields that it should have, and takes away
// those that only the applied version had. Unlike Helm's, it is a three-way one for custom resources too.
func ThreeWay(applied, want, live *unstructured.Unstructured) (Patch, error) {
	m, err := newThreeWay(applied, want, live)
	if err != nil {
		return Patch{}, err
	}
	return m.request()
}

// threeWay is a three-way merge into a live object.
type threeWay struct {
	want, live     *unstructured.Unstructured
	current, patch []byte
	// shape is nil for a kind that is not built in.
	shape *shape
}

func newThreeWay(applied, want, live *unstructured.Unstructured) (m threeWay, err error) {
	original, _ := json.Marshal(applied) // all were decoded from JSON
	wanted, _ := json.Marshal(want)
	m.want = want
	m.live = live
	m.current, _ = json.Marshal(live)
	if m.shape = shapeOf(want, applied, live); m.shape == nil {
		m.patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(original, wanted, m.current)
	} else {
		m.patch, err = strategicpatch.CreateThreeWayMergePatch(original, wanted, m.current, m.shape, true)
	}
	return m, err
}

func (m threeWay) request() (Patch, error) {
	switch {
	case string(m.patch) == "{}":
		return Patch{}, nil
	case m.shape == nil && len(findNulls(m.want.Object, nil)) == 0:
		return Patch{types.MergePatchType, m.patch}, nil
	case m.shape != nil && len(m.shape.whole) == 0:
		return Patch{types.StrategicMergePatchType, m.patch}, nil
	}
	// The server would merge every list by its key, or drop the nulls, so it is sent the result.
	merged, err := m.result()
	if err != nil {
		return Patch{}, err
	}
	return patchTo(merged, m.live)
}

func (m threeWay) result() (*unstructured.Unstructured, error) {
	merged, err := m.shape.patched(m.current, m.patch)
	if err == nil && m.shape == nil {
		restoreNulls(merged.Object, m.want.Object)
	}
	return merged, err
}

// restoreNulls gives a merged custom resource the nulls that it wants, as a create does. The server drops those that its schema forbids.
func restoreNulls(merged, want any) {
	switch want := want.(type) {
	case Fields:
		fields, _ := merged.(Fields)
		for name, field := range want {
			if field == nil && fields != nil && fields[name] == nil {
				fields[name] = nil
			}
			restoreNulls(fields[name], field)
		}
	case []any:
		if items, _ := merged.([]any); len(items) == len(want) {
			for i := range want {
				restoreNulls(items[i], want[i])
			}
		}
	}
}

// patchTo returns the patch that turns a live object into another. It holds only while nobody has written since the object was read.
// It sets whole each top-level field that differs, since a merge patch can hold no null.
func patchTo(result, live *unstructured.Unstructured) (Patch, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	var operations []operation
	pointer := strings.NewReplacer("~", "~0", "/", "~1")
	for name, field := range result.Object {
		if old, exists := live.Object[name]; !exists || !reflect.DeepEqual(old, field) {
			operations = append(operations, operation{"add", "/" + pointer.Replace(name), field})
		}
	}
	for name := range live.Object {
		if _, stays := result.Object[name]; !stays {
			operations = append(operations, operation{Op: "remove", Path: "/" + pointer.Replace(name)})
		}
	}
	if len(operations) == 0 {
		return Patch{}, nil
	}
	body, err := json.Marshal(append(operations, operation{"add", "/metadata/resourceVersion", live.GetResourceVersion()}))
	return Patch{types.JSONPatchType, body}, err
}

// shape says how the lists of a built-in kind are merged. That is by key, but for the lists
// in which the key does not tell the items apart, as the number of a port does not tell TCP from UDP.
type shape struct {
	strategicpatch.LookupPatchMeta
	// whole holds the names of those, which are replaced whole.
	whole map[string]bool
}

// shapeOf returns the shape of some versions of one object, and nil for a kind that is not built in.
func shapeOf(versions ...*unstructured.Unstructured) *shape {
	typed, err := scheme.Scheme.New(versions[0].GroupVersionKind())
	if err != nil {
		return nil
	}
	keys, _ := strategicpatch.NewPatchMetaFromStruct(typed) // the scheme has only structs
	whole := map[string]bool{}
	for _, obj := range versions {
		findRepeatedKeys(obj.Object, keys, whole)
	}
	return &shape{keys, whole}
}

// patched returns an object with a patch applied: a strategic one, or without a shape a JSON merge patch.
func (s *shape) patched(base, patch []byte) (_ *unstructured.Unstructured, err error) {
	var merged []byte
	if s == nil {
		merged, err = jsonpatch.MergePatch(base, patch)
	} else {
		merged, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(base, patch, s)
	}
	if err != nil {
		return nil, err
	}
	result := &unstructured.Unstructured{}
	return result, result.UnmarshalJSON(merged)
}

// findRepeatedKeys adds the names of the lists in which two items have one merge key, or an item has none.
func findRepeatedKeys(parent Fields, keys strategicpatch.LookupPatchMeta, found map[string]bool) {
	for name, field := range parent {
		switch field := field.(type) {
		case Fields:
			if inner, _, err := keys.LookupPatchMetadataForStruct(name); err == nil {
				findRepeatedKeys(field, inner, found)
			}
		case []any:
			inner, list, err := keys.LookupPatchMetadataForSlice(name)
			if err != nil || list.GetPatchMergeKey() == "" {
				continue
			}
			seen := map[string]bool{}
			for _, element := range field {
				item, _ := element.(Fields)
				seen[fmt.Sprint(item[list.GetPatchMergeKey()])] = true
				findRepeatedKeys(item, inner, found)
			}
			if len(seen) < len(field) || seen[fmt.Sprint(nil)] {
				found[name] = true
			}
		}
	}
}

// LookupPatchMetadataForStruct implements [strategicpatch.LookupPatchMeta].
func (s *shape) LookupPatchMetadataForStruct(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	inner, meta, err := s.LookupPatchMeta.LookupPatchMetadataForStruct(name)
	return &shape{inner, s.whole}, meta, err
}

// LookupPatchMetadataForSlice implements [strategicpatch.LookupPatchMeta].
func (s *shape) LookupPatchMetadataForSlice(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	inner, meta, err := s.LookupPatchMeta.LookupPatchMetadataForSlice(name)
	if s.whole[name] {
		meta = strategicpatch.PatchMeta{}
	}
	return &shape{inner, s.whole}, meta, err
}
