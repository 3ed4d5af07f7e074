package zarfyaml

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
)

// rewriter gives the text to use in place of one that was written at a position.
type rewriter func(text string, at diag.Position) string

// Rewrite returns a deep copy of a part of a definition, with every string passed through f.
func Rewrite[T any](part T, f func(text string, at diag.Position) string) T {
	rewriter(f).visit(reflect.ValueOf(&part).Elem(), Origin{}, "")
	return part
}

// Clone returns a copy of a part of a definition that can be changed freely.
func Clone[T any](part T) T {
	return Rewrite(part, func(text string, _ diag.Position) string { return text })
}

// visit replaces v, the value of a key of the mapping at parent, with its rewritten copy.
func (f rewriter) visit(v reflect.Value, parent Origin, key string) {
	if v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(f(v.String(), parent.At(key)))
	case reflect.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
		f.visit(v.Elem(), parent, key)
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			f.visit(v.Index(i), parent, itemKey(key, i))
		}
	case reflect.Map:
		entries, keys := reflect.MakeMap(v.Type()), v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, k := range keys {
			value := copyOf(v.MapIndex(k))
			f.visit(value, parent, key)
			entries.SetMapIndex(k, value)
		}
		v.Set(entries)
	case reflect.Struct:
		f.visitFields(v, Origin{Position: parent.At(key)})
	}
}

// visitFields visits a struct's keys. Their positions come from the struct's own
// origin if it has one, and otherwise from the argument.
func (f rewriter) visitFields(v reflect.Value, from Origin) {
	if l, ok := v.Addr().Interface().(hasOrigin); ok {
		own := l.originPointer()
		own.keys = maps.Clone(own.keys)
		from = *own
	}
	for _, field := range fieldsOf(v.Type()) {
		f.visit(v.FieldByIndex(field.index), from, field.key)
	}
}

func copyOf(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}
