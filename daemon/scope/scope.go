// Package scope holds a deploy's variables, constants and package values, and
// puts them into text the ways that Zarf does: by token, by Go template, and
// through a command's environment.
package scope

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/events"
)

// Variable is a variable or a constant.
type Variable struct {
	Value      string `json:"value"`
	Sensitive  bool   `json:"sensitive,omitempty"`
	AutoIndent bool   `json:"autoIndent,omitempty"`
	// File is set if Value is the path of a file whose content replaces the token.
	File bool `json:"file,omitempty"`
	// Omitted is set if nobody has given the variable, and its default is empty or stands in
	// for a secret. A deploy does not let such a value replace one that is deployed.
	Omitted bool `json:"-"`
}

// Scope is what a package's text can refer to. Its zero value is empty. It
// holds secrets, so it never goes into an event.
type Scope struct {
	Variables map[string]Variable `json:"variables,omitempty"`
	Constants map[string]Variable `json:"constants,omitempty"`
	// Given names the variables that the user has set, whatever the package declares.
	Given []string `json:"given,omitempty"`
	// Gaps marks, by release, the places in a chart's values that variables would fill if they existed.
	// As with an omitted one, a deploy does not let their absence replace a value that is deployed.
	Gaps map[events.Release]Values `json:"-"`
	// Builtins holds those of Zarf's own tokens that have a value, such as STORAGE_CLASS.
	Builtins map[string]string `json:"builtins,omitempty"`
	Values   Values            `json:"values,omitempty"`
	// Package is what a template sees as .Pkg.
	Package Values `json:"package,omitempty"`
	// State is what a template sees as .State. It is nil until [Scope.SetState] is called.
	State Values `json:"state,omitempty"`
	// Grants holds, by component, what [Scope.For] adds to those two.
	Grants map[string]Grant `json:"grants,omitempty"`
	// Hidden holds the secrets that are no variable's, such as the passwords in Zarf's state.
	Hidden []string `json:"hidden,omitempty"`
}

// Clone returns a deep copy: no change to either scope shows in the other.
func (s *Scope) Clone() *Scope {
	clone := &Scope{
		Variables: maps.Clone(s.Variables),
		Constants: maps.Clone(s.Constants),
		Given:     slices.Clone(s.Given),
		Gaps:      maps.Clone(s.Gaps),
		Builtins:  maps.Clone(s.Builtins),
		Values:    CloneValues(s.Values),
		Package:   CloneValues(s.Package),
		State:     CloneValues(s.State),
		Grants:    maps.Clone(s.Grants),
		Hidden:    slices.Clone(s.Hidden),
	}
	for release, gaps := range clone.Gaps {
		clone.Gaps[release] = CloneValues(gaps)
	}
	for component, grant := range clone.Grants {
		clone.Grants[component] = Grant{Access: slices.Clone(grant.Access), Builtins: maps.Clone(grant.Builtins), State: CloneValues(grant.State)}
	}
	return clone
}

// snapshot returns a cheap copy that later calls of [Scope.Capture] on s do not affect.
func (s *Scope) snapshot() *Scope {
	snapshot := *s
	snapshot.Variables = maps.Clone(s.Variables)
	return &snapshot
}

// Env returns the variables and constants as a command's environment has them.
func (s *Scope) Env() []string {
	var env []string
	for name, v := range s.Variables {
		env = append(env, "ZARF_VAR_"+name+"="+v.Value, "TF_VAR_"+strings.ToLower(name)+"="+v.Value)
	}
	for name, c := range s.Constants {
		env = append(env, "ZARF_CONST_"+name+"="+c.Value)
	}
	for name, value := range s.Builtins {
		env = append(env, "ZARF_"+name+"="+value)
	}
	slices.Sort(env)
	return env
}

// Secrets returns the hidden texts, the values of the sensitive variables
// and, for those of type file, the files' content.
func (s *Scope) Secrets() []string {
	secrets := slices.Clone(s.Hidden)
	for _, v := range s.Variables {
		if v.Sensitive {
			text, _ := v.text() // a file that cannot be read has nothing to leak
			secrets = append(secrets, v.Value, text)
		}
	}
	return secrets
}

// Capture stores a command's output in the variables and values that its action
// names. A map is merged into the one at its key. Errors do not repeat the output.
func (s *Scope) Capture(a events.Action, stdout string) error {
	stdout = strings.TrimSpace(stdout)
	for _, v := range a.SetVariables {
		if matched, err := regexp.MatchString(v.Pattern, stdout); err != nil || !matched {
			return fmt.Errorf("the output does not match the pattern %#q of variable %s", v.Pattern, v.Name)
		}
		if s.Variables == nil {
			s.Variables = map[string]Variable{}
		}
		s.Variables[v.Name] = Variable{
			Value: stdout, Sensitive: v.Sensitive || s.Variables[v.Name].Sensitive, AutoIndent: v.AutoIndent, File: v.Type == "file",
		}
	}
	for _, v := range a.SetValues {
		value, err := parseOutput(stdout, v.Type)
		if err != nil {
			return fmt.Errorf("the output is not %s, as the value %s needs", strings.ToUpper(v.Type), v.Key)
		}
		set, err := With(nil, v.Key, value)
		if err != nil {
			return err
		}
		s.Values = Merge(s.Values, set)
	}
	return nil
}

// parseOutput decodes a command's output as "json" or "yaml". In any other format it stays a string.
func parseOutput(output, format string) (value any, err error) {
	switch format {
	case "json":
		err = json.Unmarshal([]byte(output), &value)
		return value, err
	case "yaml":
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(output), &document); err != nil {
			return nil, err
		}
		return yamldoc.Decode12(&document)
	default:
		return output, nil
	}
}
