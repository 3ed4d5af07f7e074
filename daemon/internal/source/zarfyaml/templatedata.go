package zarfyaml

import (
	"reflect"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/scope"
)

// InitialScope returns all of a deploy's scope that the definition alone decides.
func (d *Definition) InitialScope(selected []Component) scope.Scope {
	s := scope.Scope{Constants: d.constants(), Package: d.templateView(selected), Grants: map[string]scope.Grant{}}
	for _, c := range selected {
		if len(c.StateAccess) > 0 || strings.HasPrefix(c.Name, "zarf-") {
			s.Grants[c.Name] = scope.Grant{Access: c.StateAccess}
		}
	}
	return s
}

// templateView returns what a template sees as .Pkg: the definition with only
// the selected components, and without the defaults of sensitive variables.
func (d Definition) templateView(selected []Component) scope.Values {
	d.Components, d.Variables = selected, slices.Clone(d.Variables)
	for i, v := range d.Variables {
		if v.Sensitive {
			d.Variables[i].Default = ""
		}
	}
	return fieldsView(reflect.ValueOf(d))
}

// fieldsView keys a struct's fields by their Go names, which are those of
// Zarf's types. It keeps empty ones, since a missing key fails a template.
func fieldsView(v reflect.Value) scope.Values {
	fields := scope.Values{}
	for _, field := range fieldsOf(v.Type()) {
		fields[field.name] = valueView(v.FieldByIndex(field.index))
	}
	return fields
}

func valueView(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Struct:
		return fieldsView(v)
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return valueView(v.Elem())
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = valueView(v.Index(i))
		}
		return items
	case reflect.Map:
		entries := scope.Values{}
		for key, value := range v.Seq2() {
			entries[key.String()] = valueView(value)
		}
		return entries
	case reflect.String:
		return v.String()
	default:
		return v.Interface()
	}
}

// IsSecret reports whether the variable is sensitive, or has a name that suggests so.
func (v Variable) IsSecret() bool { return v.Sensitive || redact.SuggestsSecret(v.Name) }

func (d *Definition) constants() map[string]scope.Variable {
	constants := map[string]scope.Variable{}
	for _, c := range d.Constants {
		constants[c.Name] = scope.Variable{Value: c.Value, AutoIndent: c.AutoIndent}
	}
	return constants
}
