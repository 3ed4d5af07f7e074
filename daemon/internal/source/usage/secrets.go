package usage

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// Secrets finds which of a deploy's secrets the user has given, and which ones the selected components need.
func (p Package) Secrets(variables inputs.Assignments, values inputs.Values) (found spec.Secrets) {
	var omitted []string
	ahead := p.ahead()
	for _, v := range p.Definition.Variables {
		_, isGiven := variables.All[v.Name]
		switch has := ahead.Variables[v.Name]; {
		case !v.IsSecret():
		case has.Omitted:
			omitted = append(omitted, v.Name)
		case has.Value != "" && has.Value != v.Default:
			found.Given = append(found.Given, v.Name)
		case isGiven:
			found.Reset = append(found.Reset, v.Name)
		}
	}
	var given scope.Values
	for _, g := range values.Given {
		given = scope.Merge(given, g.Values)
	}
	addSecretValues(&found, "", given, values.Own)
	if len(omitted)+len(p.Scope.Values) == 0 {
		return found
	}

	var onDeploy []zarfyaml.Action // a removal is given its own secrets
	for _, c := range p.Selected {
		onDeploy = append(onDeploy, c.Actions.OnDeploy.All()...)
	}
	texts := p.allText(onDeploy)
	found.Needed = findValueUses(p.Selected, texts)
	if len(omitted) > 0 {
		uses := findVariables(p.Selected, p.Selected, texts)
		if !uses.Incomplete {
			omitted = slices.DeleteFunc(omitted, func(name string) bool { return !uses.Names[name] })
		}
		found.Needed = append(found.Needed, omitted...)
	}
	return found
}

// addSecretValues adds the paths of the given values whose keys suggest a secret. own are the package's values at the same place.
func addSecretValues(found *spec.Secrets, parent string, given, own scope.Values) {
	for key, value := range given {
		path := parent + "." + key
		switch inner, isMap := value.(scope.Values); {
		case isMap:
			innerOwn, _ := own[key].(scope.Values)
			addSecretValues(found, path, inner, innerOwn)
		case value == true, value == false, !redact.SuggestsSecret(key):
		case value == nil, value == "", fmt.Sprint(value) == fmt.Sprint(own[key]):
			found.Reset = append(found.Reset, path)
		default:
			found.Given = append(found.Given, path)
		}
	}
}
