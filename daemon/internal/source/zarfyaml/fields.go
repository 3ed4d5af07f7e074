package zarfyaml

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// field is a field of one of the schema's structs, and the key that it stands for.
type field struct {
	name, key string
	index     []int
}

// fieldsByType holds the results of fieldsOf, which would take most of the time of decoding a large definition.
var fieldsByType sync.Map

// fieldsOf lists those fields of a struct that stand for keys, in order.
func fieldsOf(t reflect.Type) []field {
	if fields, ok := fieldsByType.Load(t); ok {
		return fields.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			fields = append(fields, field{f.Name, key, f.Index})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

// keysOf returns the keys of fields, sorted.
func keysOf(fields []field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	slices.Sort(keys)
	return keys
}
