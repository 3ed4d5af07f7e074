package source

import (
	"cmp"
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/spelling"
)

// decoder fills the schema's structs from YAML nodes. Unlike the library's decoder,
// it allows x- keys but no other unknown ones, keeps null list items, records the
// position of every key, and quotes no value in its errors.
type decoder struct {
	file string
	// lenient skips unknown keys, which a built package may have from any version of Zarf.
	lenient bool
	// size is the size in bytes of what has been decoded, with aliases expanded.
	size int
}

// decode sets v from n, the value of the key or list item at path and line.
func (d *decoder) decode(n *yaml.Node, v reflect.Value, path string, line int) error {
	at := position{d.file, line}
	n = resolveAlias(n)
	if err := d.addSize(n, at); err != nil {
		return err
	}
	if isNull(n) {
		setOrigin(v, origin{position: at})
		return nil
	}
	target := v
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		target = v.Elem()
	}

	switch kind := target.Kind(); {
	case kind == reflect.Struct && n.Kind == yaml.MappingNode:
		return d.decodeStruct(n, target, path, at)
	case kind == reflect.Map && n.Kind == yaml.MappingNode:
		return d.decodeMap(n, target, path)
	case kind == reflect.Slice && n.Kind == yaml.SequenceNode:
		return d.decodeList(n, target, path)
	case n.Kind == yaml.ScalarNode:
		ok := decodeScalar(n, target)
		if ok {
			return nil
		}
	}
	return at.errorf("%s has the wrong type; write %s", cmp.Or(path, "the definition"), describeType(target.Type()))
}

func (d *decoder) decodeStruct(n *yaml.Node, v reflect.Value, path string, at position) error {
	pairs, err := d.pairs(n, 0)
	if err != nil {
		return err
	}
	fields := fieldsOf(v.Type())
	from := origin{position: at}
	for _, p := range pairs {
		field, ok := fields[p.key]
		if !ok && (d.lenient || strings.HasPrefix(p.key, "x-")) {
			continue
		}
		if !ok {
			return position{d.file, p.line}.errorf("unknown key %q in %s; %s",
				p.key, cmp.Or(path, "the definition"), spelling.Suggest(p.key, slices.Sorted(maps.Keys(fields))))
		}
		if err := d.decode(p.value, v.FieldByIndex(field), strings.TrimPrefix(path+"."+p.key, "."), p.line); err != nil {
			return err
		}
		from.setPosition(p.key, position{d.file, p.line})
		if list := resolveAlias(p.value); list.Kind == yaml.SequenceNode {
			for i, item := range list.Content {
				from.setPosition(itemKey(p.key, i), position{d.file, item.Line})
			}
		}
	}
	setOrigin(v, from)
	return nil
}

func (d *decoder) decodeMap(n *yaml.Node, v reflect.Value, path string) error {
	pairs, err := d.pairs(n, 0)
	if err != nil || len(pairs) == 0 {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range pairs {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := d.decode(p.value, value, path+"."+p.key, p.line); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(p.key), value)
	}
	return nil
}

func (d *decoder) decodeList(n *yaml.Node, v reflect.Value, path string) error {
	for _, item := range n.Content {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := d.decode(item, value, path+"[]", item.Line); err != nil {
			return err
		}
		v.Set(reflect.Append(v, value))
	}
	return nil
}

// decodeScalar sets v and reports whether the scalar suits it. A string takes
// any scalar as it is spelt, so that 1.10 keeps its zero.
func decodeScalar(n *yaml.Node, v reflect.Value) bool {
	if u, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return u.UnmarshalText([]byte(n.Value)) == nil
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(n.Value)
		return true
	case reflect.Bool:
		return n.Decode(v.Addr().Interface()) == nil
	case reflect.Int, reflect.Uint32:
		return n.ShortTag() == "!!int" && n.Decode(v.Addr().Interface()) == nil
	default:
		return false
	}
}

func describeType(t reflect.Type) string {
	if t == reflect.TypeFor[envEntry]() {
		return "NAME=value"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string, in quotes if it has a colon or brackets"
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Int, reflect.Uint32:
		return "a whole number from 0 up, without quotes"
	case reflect.Slice:
		return `a list, with "- " before each item`
	default:
		return `a mapping of "key: value" lines`
	}
}

// fieldsOf maps a struct's keys to the indexes of its fields.
func fieldsOf(t reflect.Type) map[string][]int {
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		if key := keyOf(field); key != "" {
			fields[key] = field.Index
		}
	}
	return fields
}

func setOrigin(v reflect.Value, from origin) {
	if l, ok := v.Addr().Interface().(hasOrigin); ok {
		*l.originPointer() = from
	}
}

// keyOf returns the key that a field stands for, if any.
func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}
