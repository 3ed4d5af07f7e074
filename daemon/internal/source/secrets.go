package source

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// secrets finds which of a deploy's secrets the user has given, and which ones the selected components need.
func (r *reader) secrets(d *definition, selected []component, s *scope.Scope) (found spec.Secrets) {
	var omitted []string
	ahead := s.Awaiting(r.awaited(selected))
	for _, v := range d.Variables {
		_, isGiven := r.opts.Variables[v.Name]
		switch has := ahead.Variables[v.Name]; {
		case !v.isSecret():
		case has.Omitted:
			omitted = append(omitted, v.Name)
		case has.Value != "" && has.Value != v.Default:
			found.Given = append(found.Given, v.Name)
		case isGiven:
			found.Reset = append(found.Reset, v.Name)
		}
	}
	var given scope.Values
	for _, g := range r.givenValues {
		given = scope.Merge(given, g.values)
	}
	addSecretValues(&found, "", given, r.ownValues)
	if len(omitted)+len(s.Values) == 0 {
		return found
	}

	var onDeploy []action // a removal is given its own secrets
	for _, c := range selected {
		onDeploy = append(onDeploy, c.Actions.OnDeploy.all()...)
	}
	texts := r.allText(onDeploy, selected, s)
	found.Needed = findValueUses(selected, texts)
	if len(omitted) > 0 {
		uses := findVariableUses(selected, texts)
		if !uses.mayTakeOthers(selected) {
			omitted = slices.DeleteFunc(omitted, func(name string) bool { return !uses.names[name] })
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
