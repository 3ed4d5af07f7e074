package scope

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
	"github.com/mitchellh/copystructure"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/events"
)

// Template renders text as a Go template over .Values, .Variables, .Constants,
// .Pkg and .State. A missing key is an error. The name is for messages.
func (s *Scope) Template(name, text string) (string, error) {
	t, err := parse(name, text)
	if err != nil {
		return "", err
	}
	// Functions such as set and merge change their arguments.
	data, err := copystructure.Copy(Values{
		"Values": s.Values, "Variables": variableValues(s.Variables), "Constants": variableValues(s.Constants),
		"Pkg": packageView(s.Package), "State": s.State,
	})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.Execute(&out, data)
	return out.String(), err
}

// CheckTemplate returns the error that [Scope.Template] would give in any scope.
func CheckTemplate(name, text string) error {
	_, err := parse(name, text)
	return err
}

func parse(name, text string) (*template.Template, error) {
	return template.New(name).Option("missingkey=error").Funcs(functions()).Parse(text)
}

func variableValues(variables map[string]Variable) Values {
	all := Values{}
	for name, v := range variables {
		all[name] = v.Value
	}
	return all
}

// functions returns Sprig's functions, except those that read the environment or
// DNS, and Helm's conversion functions.
func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	fromYAML := func(data []byte, into any) error { return yaml.Unmarshal(data, into) }
	all["toYaml"], all["mustToYaml"], all["toYamlPretty"] = encoder(yaml.Marshal), encoder(yaml.Marshal), encoder(yaml.Marshal)
	all["toToml"], all["fromToml"] = encoder(toml.Marshal), decoder[Values](toml.Unmarshal)
	all["fromYaml"], all["fromYamlArray"] = decoder[Values](fromYAML), decoder[[]any](fromYAML)
	all["fromJsonArray"] = decoder[[]any](json.Unmarshal)
	return all
}

func encoder(marshal func(any) ([]byte, error)) func(any) (string, error) {
	return func(value any) (string, error) {
		text, err := marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
}

func decoder[T any](unmarshal func([]byte, any) error) func(string) (T, error) {
	return func(text string) (T, error) {
		var value T
		if err := unmarshal([]byte(text), &value); err != nil {
			return value, errors.New("the text cannot be read in that format") // err would quote it
		}
		return value, nil
	}
}

var reference = regexp.MustCompile(`\$\{ZARF_\w+\}|\$ZARF_\w+`)

// Bind returns an action as it is to run: rendered if it is a template, and
// with the variables in a wait's fields expanded. Nothing else is ever put
// into a command's text.
func (s *Scope) Bind(a events.Action) (events.Action, error) {
	var expand []*string
	if a.Wait != nil {
		a.Wait = new(*a.Wait)
		if a.Wait.Cluster != nil {
			c := new(*a.Wait.Cluster)
			a.Wait.Cluster, expand = c, []*string{&c.Kind, &c.Name, &c.Namespace, &c.Condition}
		} else if a.Wait.Network != nil {
			n := new(*a.Wait.Network)
			a.Wait.Network, expand = n, []*string{&n.Protocol, &n.Address}
		}
	}
	var err error
	if a.Template {
		if a.Cmd, err = s.Template("action", a.Cmd); err != nil {
			return a, err
		}
	}
	for _, field := range expand {
		if *field, err = s.Expand(*field, a.Template); err != nil {
			return a, err
		}
	}
	return a, nil
}

// Expand returns a field of a wait with the variables and constants that it names put in, after rendering it if it is a template.
func (s *Scope) Expand(text string, isTemplate bool) (_ string, err error) {
	if isTemplate {
		if text, err = s.Template("action", text); err != nil {
			return "", err
		}
	}
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		if v, known := s.lookup(strings.TrimPrefix(strings.Trim(ref, "${}"), "ZARF_")); known {
			return v.Value
		}
		return ref
	}), nil
}
