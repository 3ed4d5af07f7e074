package object

import (
	"encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// Applied is what a series of writes may have given an object, of which only the first is sure to have
// landed. Helm compares a new revision with one of them, and so loses whatever only a failed one made.
type Applied struct {
	// newest is the content of the last write, and older the union of the others.
	newest, older *unstructured.Unstructured
}

// Then returns the series with one more write.
func (a Applied) Then(content *unstructured.Unstructured) Applied {
	return Applied{newest: content, older: a.Union()}
}

// Union returns the object with every field that it may have been given, or nil if there was no write.
func (a Applied) Union() *unstructured.Unstructured { return overlay(a.older, a.newest) }

// overlay returns the union of two versions of an object, or the newer one if
// they cannot be merged.
func overlay(older, newer *unstructured.Unstructured) *unstructured.Unstructured {
	if older == nil {
		return newer
	}
	base, _ := json.Marshal(older)
	patch, _ := json.Marshal(newer)
	var merged []byte
	shape, err := shapeOf(newer, older)
	if err == nil {
		merged, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(base, patch, shape)
	} else {
		merged, err = jsonpatch.MergePatch(base, patch)
	}
	union := &unstructured.Unstructured{}
	if err != nil || union.UnmarshalJSON(merged) != nil {
		return newer
	}
	return union
}

// ThreeWayPatch returns the patch that gives a live object the fields that it should have, and takes away
// those that only the applied version had. Unlike Helm's, it is a three-way one for custom resources too.
func ThreeWayPatch(applied, want, live *unstructured.Unstructured) ([]byte, types.PatchType, error) {
	original, _ := json.Marshal(applied)
	wanted, _ := json.Marshal(want)
	current, _ := json.Marshal(live)
	shape, err := shapeOf(want, applied, live)
	if err != nil {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, wanted, current)
		return patch, types.MergePatchType, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, wanted, current, shape, true)
	if err != nil || len(shape.whole) == 0 {
		return patch, types.StrategicMergePatchType, err
	}
	// The server would merge every list by its key, so it is sent the result.
	merged, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, shape)
	if err == nil {
		patch, err = jsonpatch.CreateMergePatch(current, merged)
	}
	if err == nil && string(patch) != "{}" {
		patch, err = jsonpatch.MergeMergePatches(fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, live.GetResourceVersion()), patch)
	}
	return patch, types.MergePatchType, err
}

// shape says how the lists of a built-in kind are merged. That is by key, but for the lists
// in which the key does not tell the items apart, as the number of a port does not tell TCP from UDP.
type shape struct {
	strategicpatch.LookupPatchMeta
	// whole holds the names of those, which are replaced whole.
	whole map[string]bool
}

// shapeOf returns the shape of some versions of one object. It fails for a kind that is not built in.
func shapeOf(versions ...*unstructured.Unstructured) (shape, error) {
	typed, err := scheme.Scheme.New(versions[0].GroupVersionKind())
	if err != nil {
		return shape{}, err
	}
	keys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return shape{}, err
	}
	whole := map[string]bool{}
	for _, obj := range versions {
		findRepeatedKeys(obj.Object, keys, whole)
	}
	return shape{keys, whole}, nil
}

// findRepeatedKeys adds the names of the lists in which two items have one merge key.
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
			if len(seen) < len(field) {
				found[name] = true
			}
		}
	}
}

// LookupPatchMetadataForStruct implements [strategicpatch.LookupPatchMeta].
func (s shape) LookupPatchMetadataForStruct(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	inner, meta, err := s.LookupPatchMeta.LookupPatchMetadataForStruct(name)
	return shape{inner, s.whole}, meta, err
}

// LookupPatchMetadataForSlice implements [strategicpatch.LookupPatchMeta].
func (s shape) LookupPatchMetadataForSlice(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	inner, meta, err := s.LookupPatchMeta.LookupPatchMetadataForSlice(name)
	if s.whole[name] {
		meta = strategicpatch.PatchMeta{}
	}
	return shape{inner, s.whole}, meta, err
}
