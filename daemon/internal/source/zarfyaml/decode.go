package zarfyaml

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

// decoder fills the schema's structs from YAML nodes. Unlike the library's decoder,
// it allows x- keys but no other unknown ones, keeps null list items, records the
// position of every key, and quotes no value in its errors.
type decoder struct {
	yamldoc.Walker
	// lenient skips unknown keys, which a built package may have from any version of Zarf.
	lenient bool
}

// decode sets v from n, the value of the key or list item at path and line.
func (d *decoder) decode(n *yaml.Node, v reflect.Value, path string, line int) error {
	at := diag.Position{File: d.File, Line: line}
	n = yamldoc.Resolve(n)
	if err := d.Count(n, at); err != nil {
		return err
	}
	if yamldoc.IsNull(n) {
		setOrigin(v, Origin{Position: at})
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
	return at.Errorf("%s has the wrong type; write %s", cmp.Or(path, "the definition"), describeType(target.Type()))
}

func (d *decoder) decodeStruct(n *yaml.Node, v reflect.Value, path string, at diag.Position) error {
	entries, err := d.Entries(n)
	if err != nil {
		return err
	}
	fields := fieldsOf(v.Type())
	from := Origin{Position: at}
	for _, p := range entries {
		known := slices.IndexFunc(fields, func(f field) bool { return f.key == p.Key })
		if known < 0 && (d.lenient || strings.HasPrefix(p.Key, "x-")) {
			continue
		}
		if known < 0 {
			return diag.Position{File: d.File, Line: p.Line}.Errorf("unknown key %q in %s; %s",
				p.Key, cmp.Or(path, "the definition"), spelling.Suggest(p.Key, keysOf(fields)))
		}
		if err := d.decode(p.Value, v.FieldByIndex(fields[known].index), strings.TrimPrefix(path+"."+p.Key, "."), p.Line); err != nil {
			return err
		}
		from.SetPosition(p.Key, diag.Position{File: d.File, Line: p.Line})
		if list := yamldoc.Resolve(p.Value); list.Kind == yaml.SequenceNode {
			for i, item := range list.Content {
				from.SetPosition(itemKey(p.Key, i), diag.Position{File: d.File, Line: item.Line})
			}
		}
	}
	setOrigin(v, from)
	return nil
}

func (d *decoder) decodeMap(n *yaml.Node, v reflect.Value, path string) error {
	entries, err := d.Entries(n)
	if err != nil || len(entries) == 0 {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range entries {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := d.decode(p.Value, value, path+"."+p.Key, p.Line); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(p.Key), value)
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
	if t == reflect.TypeFor[EnvEntry]() {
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

func setOrigin(v reflect.Value, from Origin) {
	if l, ok := v.Addr().Interface().(hasOrigin); ok {
		*l.originPointer() = from
	}
}
