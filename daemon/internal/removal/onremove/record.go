// Package onremove gives a removal's actions what their deploy had: it says what a deploy
// puts on record for them, and readies them from that record, or refuses them.
package onremove

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/events/urlcred"
	"github.com/decklog/decklog/projector"
)

var (
	// templateValue matches the path of a package value in a template.
	templateValue   = regexp.MustCompile(`\.Values\b((?:\.\w+)*)`)
	templatePackage = regexp.MustCompile(`\.Pkg\b`)
)

// Record returns a deploy's definition with the inputs of its components' onRemove actions.
// A component that the deploy leaves alone keeps those of the deploy that it came from.
func Record(p *projector.Package, pkg *spec.Package) (events.Definition, error) {
	d := pkg.Definition
	d.Components = slices.Clone(d.Components)
	for i, c := range d.Components {
		actions := c.OnRemove()
		selected := slices.ContainsFunc(pkg.Components, func(s spec.Component) bool { return s.Name == c.Name && s.Selected })
		var inputs events.RemovalInputs
		switch {
		case len(actions) == 0:
			continue
		case selected:
			var err error
			if inputs, err = inputsFrom(pkg, actions); err != nil {
				return d, err
			}
			noteChanges(&inputs, p, c.Name)
		case p.Component(c.Name) != nil:
			inputs = recordedInputs(p, c.Name)
			inputs.Constants = withNewConstants(inputs, pkg)
		}
		inputs.Verbatim = true
		d.Components[i].Removal = &inputs
	}
	return d, nil
}

// withNewConstants returns the constants of some inputs, and those that a package has added since.
func withNewConstants(inputs events.RemovalInputs, pkg *spec.Package) map[string]string {
	constants := valuesOf(pkg.Scope.Constants)
	maps.DeleteFunc(constants, func(name, _ string) bool { return slices.Contains(inputs.Changed, reference.ConstantPrefix+name) })
	maps.Copy(constants, inputs.Constants)
	return constants
}

// PinConstants gives each component without inputs the present definition's constants,
// which a component that the next definition drops would otherwise lose.
func PinConstants(p *projector.Package) {
	p.Definition.Components = slices.Clone(p.Definition.Components)
	for i, c := range p.Definition.Components {
		if c.Removal == nil && c.Sealed == "" && len(c.OnRemove()) > 0 {
			p.Definition.Components[i].Removal = new(recordedInputs(p, c.Name))
		}
	}
}

// recordedInputs returns a component's inputs. Without any, it has the definition's constants, less those that may be altered.
func recordedInputs(p *projector.Package, component string) events.RemovalInputs {
	c := p.Definition.Component(component)
	if c.Removal != nil {
		return withoutDoubtful(*c.Removal, p, component)
	}
	var inputs events.RemovalInputs
	if onRecord := p.Component(component); onRecord != nil && !onRecord.Dropped {
		inputs.Constants = p.Definition.Constants()
		maps.DeleteFunc(inputs.Constants, func(_, value string) bool {
			return strings.Contains(value, events.Mask) || lostCredential(value) || urlcred.HasAnonymousURL(value)
		})
	}
	return inputs
}

// inputsFrom returns what some actions get of a deploy. What its commands set is not known yet, and so withheld.
// So is a sensitive variable, and one that looks like a secret unless an action names it.
func inputsFrom(pkg *spec.Package, actions []events.Action) (inputs events.RemovalInputs, err error) {
	named := map[string]bool{}
	var templates string
	for _, a := range actions {
		for _, ref := range reference.In(a) {
			named[ref.Name] = named[ref.Name] || ref.Kind == reference.Variable
		}
		if a.Template {
			templates += strings.Join(reference.Texts(a), "\n") + "\n"
		}
	}

	inputs = events.RemovalInputs{Complete: true, Constants: valuesOf(pkg.Scope.Constants), Variables: map[string]string{}}
	withheld, values := map[string]bool{}, pkg.Scope.Values
	for _, c := range pkg.Components {
		for _, a := range c.OnDeploy.All() {
			for _, v := range a.SetVariables {
				withheld[v.Name] = true
			}
			for _, v := range a.SetValues {
				values = scope.Without(values, v.Key)
			}
		}
	}
	var secrets redact.Redactor
	for name, v := range pkg.Scope.Variables {
		looksSecret := redact.SuggestsSecret(name) || secrets.Secrets(v.Value) != v.Value
		if withheld[name] || v.Sensitive || looksSecret && !named[name] {
			withheld[name] = true
		} else {
			inputs.Variables[name] = v.Value
		}
	}
	inputs.Withheld = slices.Sorted(maps.Keys(withheld))

	if used := usedValues(templates, values); len(used) > 0 {
		inputs.Values, err = json.Marshal(used)
	}
	if err == nil && templatePackage.MatchString(templates) {
		inputs.Package, err = json.Marshal(pkg.Scope.Package)
	}
	return inputs, err
}

// usedValues returns those package values that some templates name.
func usedValues(templates string, values scope.Values) (used scope.Values) {
	for _, match := range templateValue.FindAllStringSubmatch(templates, -1) {
		if value, found := scope.At(values, match[1]); found {
			one, _ := scope.With(nil, match[1], value) // it was found at that path
			used = scope.Merge(used, one)
		}
	}
	return used
}

func valuesOf(variables map[string]scope.Variable) map[string]string {
	values := map[string]string{}
	for name, v := range variables {
		values[name] = v.Value
	}
	return values
}
