package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/scope"
)

var placeholder = regexp.MustCompile(`\$\{(\w+)\}`)

// overrideVariables lists the variables that the package's overrides refer to.
func (p Package) overrideVariables() (names []string) {
	for _, charts := range p.Overrides {
		for _, o := range charts {
			for _, v := range o.Variables {
				names = append(names, strings.ToUpper(v.Name))
			}
			for _, v := range o.Values {
				for _, match := range placeholder.FindAllSubmatch(v.Value, -1) {
					names = append(names, strings.ToUpper(string(match[1])))
				}
			}
		}
	}
	return names
}

// Resolve returns the package's overrides, given its variables. A default that names a file starts at dir.
func (p Package) Resolve(variables Variables, dir string) (map[content.ChartName]content.Override, error) {
	all := map[content.ChartName]content.Override{}
	for component, charts := range p.Overrides {
		for chart, o := range charts {
			values, err := o.values(variables, dir)
			if err != nil {
				return nil, fmt.Errorf("the overrides of %s.%s in package %s: %w", component, chart, p.Name, err)
			}
			all[content.ChartName{Component: component, Chart: chart}] = content.Override{Namespace: o.Namespace, Values: values, Gaps: o.gaps(variables)}
		}
	}
	return all, nil
}

// Secrets returns the texts that the package's sensitive override variables put into charts.
func (p Package) Secrets(variables Variables, dir string) (secrets []string) {
	for _, charts := range p.Overrides {
		for _, o := range charts {
			for _, v := range o.Variables {
				switch value, set := v.value(variables, dir); {
				case !set, !v.Sensitive && !value.Sensitive:
				case v.Type == "file":
					content, _ := os.ReadFile(value.path()) // a file that cannot be read has nothing to leak
					secrets = append(secrets, string(content))
				default:
					secrets = append(secrets, value.String())
				}
			}
		}
	}
	return secrets
}

func (v OverrideVariable) value(variables Variables, dir string) (Value, bool) {
	if value, set := variables[strings.ToUpper(v.Name)]; set {
		return value, true
	}
	return Value{JSON: v.Default, dir: dir}, len(v.Default) > 0 && string(v.Default) != "null"
}

// assignment is a value for a path in the syntax of Helm's --set.
type assignment struct {
	path  string
	value any
}

// values applies an override in the order of UDS CLI: lists and mappings, then scalars, and then files.
func (o Override) values(variables Variables, dir string) (scope.Values, error) {
	var nested, scalars, files []assignment
	add := func(path string, value any) {
		switch value.(type) {
		case scope.Values, []any:
			nested = append(nested, assignment{path, value})
		default:
			scalars = append(scalars, assignment{path, value})
		}
	}
	for _, v := range o.Values {
		if string(v.Value) == `"null"` { // how a bundle drops a chart's default
			add(v.Path, nil)
			continue
		}
		add(v.Path, Value{JSON: expand(v.Value, variables)}.forChart())
	}
	for _, v := range o.Variables {
		switch value, set := v.value(variables, dir); {
		case !set:
		case v.Type != "file":
			add(v.Path, value.forChart())
		default:
			content, err := os.ReadFile(value.path())
			if err != nil {
				// The error would quote the value, which may be the secret itself and no path.
				return nil, fmt.Errorf("cannot read the file that variable %s names: %w", v.Name, errors.Unwrap(err))
			}
			files = append(files, assignment{v.Path, string(content)})
		}
	}

	values := scope.Values{}
	for _, a := range slices.Concat(nested, scalars, files) {
		if setValue(values, a.path, a.value) != nil {
			return nil, fmt.Errorf("the path %q is malformed, or does not fit the values before it; write it as for Helm's --set", a.path)
		}
	}
	return values, nil
}

// forChart returns the value as a chart gets it. Text stays as it is, unless [inputs.Infer] finds a boolean or an integer in it.
func (v Value) forChart() any {
	var decoded any
	_ = json.Unmarshal(v.JSON, &decoded) // only an absent value is not JSON, and that counts as null
	switch decoded.(type) {
	case nil, scope.Values, []any:
		return decoded
	default:
		return inputs.Infer(v.String())
	}
}

// gaps returns a marker wherever a placeholder, or a variable that holds a secret, has been given no value.
func (o Override) gaps(variables Variables) scope.Values {
	marked := scope.Values{}
	mark := func(path string, value any) { _ = setValue(marked, path, value) } // a path that does not fit has nothing deployed at it
	for _, v := range o.Values {
		markers := maps.Clone(variables)
		for _, match := range placeholder.FindAllStringSubmatch(string(v.Value), -1) {
			if name := strings.ToUpper(match[1]); !variables.has(name) {
				markers.set(name, Text(omitted.Marker(name, match[0])))
			}
		}
		if len(markers) > len(variables) {
			mark(v.Path, Value{JSON: expand(v.Value, markers)}.forChart())
		}
	}
	for _, v := range o.Variables {
		instead, _ := v.value(variables, "")
		isSecret := v.Sensitive || redact.SuggestsSecret(v.Name)
		if instead.Omitted || isSecret && !variables.has(v.Name) {
			mark(v.Path, omitted.Marker(strings.ToUpper(v.Name), instead.String()))
		}
	}
	return marked
}

// expand replaces each ${NAME} that is set. In JSON, one can stand only within a string.
func expand(value json.RawMessage, variables Variables) json.RawMessage {
	return placeholder.ReplaceAllFunc(value, func(match []byte) []byte {
		variable, set := variables[strings.ToUpper(string(match[2:len(match)-1]))]
		if !set {
			return match
		}
		quoted := Text(variable.String()).JSON
		return quoted[1 : len(quoted)-1]
	})
}

// setValue puts a value at a path in the syntax of Helm's --set, such as a.b[0]. Unlike that flag, it leaves the value as it is.
func setValue(into scope.Values, path string, value any) error {
	return strvals.ParseIntoFile(path+"=value", into, func([]rune) (any, error) { return value, nil })
}
