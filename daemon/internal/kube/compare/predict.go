package compare

import (
	"encoding/base64"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Predict returns a live object as it would be with the wanted fields, and without those that only the
// applied version has, which may be nil. It knows nothing of the server's defaults, admission or atomic fields.
func Predict(live, applied, want *unstructured.Unstructured) *unstructured.Unstructured {
	var before any
	if applied != nil {
		before = withData(applied.Object)
	}
	// Where the live object has each field just as it is written, that is how the server spells it.
	wanted := withData(want.Object)
	keys := keysOf(live)
	merged := keys.merge("", live.Object, before, wanted)
	if !reflect.DeepEqual(merged, live.Object) {
		merged = keys.merge("", live.Object, before, normalize(wanted, want.GroupVersionKind()))
	}
	return &unstructured.Unstructured{Object: orEmpty[Fields](merged)}
}

// unset stands for a zero that the server does not store.
type unset struct{}

// merge returns the live value of a field with some name as a write would leave it.
func (k listKeys) merge(name string, live, applied, want any) any {
	switch want := want.(type) {
	case unset:
		return nil
	case nil:
		return k.strip(name, live, applied)
	case Fields:
		return k.mergeMap(live, orEmpty[Fields](applied), want)
	case []any:
		return k.mergeList(name, live, orEmpty[[]any](applied), want)
	}
	return want
}

func (k listKeys) mergeMap(live any, applied, want Fields) any {
	if live == nil && len(want) == 0 {
		return nil
	}
	merged := omit(orEmpty[Fields](live))
	for name, field := range applied {
		if _, wanted := want[name]; !wanted {
			merged[name] = k.strip(name, merged[name], field)
		}
	}
	for name, field := range want {
		merged[name] = k.merge(name, merged[name], applied[name], field)
	}
	maps.DeleteFunc(merged, func(_ string, field any) bool { return field == nil })
	if live == nil && len(merged) == 0 {
		return nil
	}
	return merged
}

// mergeList keeps the items that others have added to a list with keys, in their places.
func (k listKeys) mergeList(name string, live any, applied, want []any) any {
	items := orEmpty[[]any](live)
	key := k.of(name, items, applied, want)
	if live == nil && len(want) == 0 {
		return nil
	}
	merged := make([]any, 0, len(want))
	if key == "" {
		for i, item := range want {
			var old, was any
			if len(items) == len(want) {
				old = items[i]
			}
			if len(applied) == len(want) {
				was = applied[i]
			}
			merged = append(merged, k.mergeItem(name, old, was, item))
		}
		return merged
	}

	liveSteps, old := byKey(items, key)
	_, was := byKey(applied, key)
	wantedSteps, wanted := byKey(want, key)
	for _, step := range wantedSteps {
		merged = append(merged, k.mergeItem(name, old[step], was[step], wanted[step]))
	}
	for i, step := range liveSteps {
		if wanted[step] == nil && was[step] == nil {
			merged = slices.Insert(merged, min(i, len(merged)), old[step])
		}
	}
	return merged
}

// mergeItem is merge for an item of a list, which stays even if it is empty.
func (k listKeys) mergeItem(name string, live, applied, want any) any {
	if _, isMap := want.(Fields); isMap && live == nil {
		live = Fields{}
	}
	return k.merge(name, live, applied, want)
}

// strip returns a live value less what was applied of it, or nil if that leaves nothing.
func (k listKeys) strip(name string, live, applied any) any {
	var rest any
	switch applied := applied.(type) {
	case nil:
		return live
	case Fields:
		rest = k.mergeMap(live, applied, nil)
	case []any:
		rest = k.mergeList(name, live, applied, nil)
	}
	if IsEmpty(rest) {
		return nil
	}
	return rest
}

// IsEmpty reports whether a value is null, or a map or a list with nothing in it.
func IsEmpty(value any) bool {
	switch value := value.(type) {
	case Fields:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}

// normalize spells an object of a built-in kind as the server stores it, where 0.5 is 500m.
func normalize(fields Fields, kind schema.GroupVersionKind) any {
	if stored := AsStored(fields, kind); stored != nil {
		return respell(fields, stored)
	}
	return fields
}

// AsStored returns an object as the server decodes it, before any default. It returns nil unless the object fits a built-in kind.
func AsStored(fields Fields, kind schema.GroupVersionKind) Fields {
	typed, err := scheme.Scheme.New(kind)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, typed) != nil {
		return nil
	}
	stored, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // it has just been decoded
	return stored
}

func respell(written, stored any) any {
	switch written := written.(type) {
	case nil:
		return nil
	case Fields:
		fields := make(Fields, len(written))
		for name, field := range written {
			fields[name] = respell(field, orEmpty[Fields](stored)[name])
		}
		return fields
	case []any:
		items := slices.Clone(written)
		for i, item := range orEmpty[[]any](stored) {
			items[i] = respell(items[i], item)
		}
		return items
	}
	switch {
	case stored != nil:
		return stored
	case reflect.ValueOf(written).IsZero():
		return unset{}
	}
	return written // a newer server may know it
}

// WithData returns an object in which a Secret's stringData has become data.
func WithData(obj *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: withData(obj.Object)}
}

func withData(obj Fields) Fields {
	texts := orEmpty[Fields](obj["stringData"])
	if obj["kind"] != "Secret" || texts == nil {
		return obj
	}
	data := omit(orEmpty[Fields](obj["data"]))
	for name, entry := range texts {
		text, isText := entry.(string)
		if !isText && entry != nil {
			return obj // for the server to refuse
		}
		data[name] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	obj = omit(obj, "stringData")
	obj["data"] = data
	return obj
}

// Restrict returns a value less the fields that another lacks, such as the server's defaults.
func Restrict(value, shape any) any {
	switch shape := shape.(type) {
	case Fields:
		if whole, ok := value.(Fields); ok {
			fields := Fields{}
			for name := range shape {
				if whole[name] != nil {
					fields[name] = Restrict(whole[name], shape[name])
				}
			}
			return fields
		}
	case []any:
		if whole, ok := value.([]any); ok && len(whole) == len(shape) {
			items := make([]any, len(whole))
			for i := range whole {
				items[i] = Restrict(whole[i], shape[i])
			}
			return items
		}
	}
	return value
}
