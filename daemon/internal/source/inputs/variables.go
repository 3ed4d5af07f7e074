package inputs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/scope"
)

// SharedSource is how messages call the origin of settings that may be meant for several packages.
const SharedSource = "zarf-config's"

// Assignments are the variables, or the build-time tokens, that the user sets. Their names are in upper case.
type Assignments struct {
	// Own were given for this package alone. All has the shared ones too.
	Own, All map[string]string
}

// Assign lays a package's own assignments over the shared ones.
func Assign(own, shared map[string]string) Assignments {
	a := Assignments{Own: upperKeys(own), All: upperKeys(shared)}
	maps.Copy(a.All, a.Own)
	return a
}

// Variable describes a variable whose value is asked for.
type Variable struct {
	Name        string
	Description string
	Default     string
	// Sensitive is set if neither the default nor the answer may be shown.
	Sensitive bool
}

// Variables gives each declared variable its value: the given one, or else the answer
// to its prompt, or else its default. prompt is nil if the deploy is unattended.
func Variables(declared []zarfyaml.Variable, given map[string]scope.Variable, prompt func(Variable) (string, error)) (map[string]scope.Variable, error) {
	variables := maps.Clone(given)
	var errs diag.Errors
	for _, v := range declared {
		value, isGiven := variables[v.Name]
		if !isGiven {
			var err error
			if value.Value, err = ask(v, prompt); err != nil {
				return nil, v.Errorf("cannot ask for variable %s: %w; %s", v.Name, err, setAdvice(v))
			}
			value.Omitted = value.Value == v.Default && lacksRealDefault(v)
		}
		if !zarfyaml.MatchesPattern(v.Pattern, value.Value) {
			errs.Addf(v.At("pattern"), "the value of variable %s does not match the pattern %#q; %s", v.Name, v.Pattern, setAdvice(v))
		}
		variables[v.Name] = scope.Variable{
			Value: value.Value, Sensitive: v.Sensitive || value.Sensitive, AutoIndent: v.AutoIndent, File: v.Type == "file", Omitted: value.Omitted,
		}
	}
	return variables, errs.Err()
}

func ask(v zarfyaml.Variable, prompt func(Variable) (string, error)) (string, error) {
	if !v.Prompt || prompt == nil {
		return v.Default, nil
	}
	return prompt(Variable{Name: v.Name, Description: v.Description, Default: v.Default, Sensitive: v.Sensitive})
}

// upperKeys converts names to upper case. If two differ only in case, the one
// that sorts last wins.
func upperKeys(given map[string]string) map[string]string {
	upper := make(map[string]string, len(given))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		upper[strings.ToUpper(name)] = given[name]
	}
	return upper
}

// lacksRealDefault reports whether a variable's default is no value to go back to: it is empty, or stands in for a secret.
func lacksRealDefault(v zarfyaml.Variable) bool {
	return v.Default == "" || v.IsSecret() && v.Type != "file"
}

func setAdvice(v zarfyaml.Variable) string {
	return fmt.Sprintf("give --set-variables %s=VALUE", v.Name)
}
