package onremove

import (
	"slices"

	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// ForConsent returns a ready action as a person must see it to judge it: rendered, and with
// what it names in its environment, since those values may come from the cluster too.
func ForConsent(a events.Action, in *scope.Scope) events.Action {
	shown := in.Clone()
	for name, v := range shown.Variables {
		if v.Sensitive {
			shown.Variables[name] = scope.Variable{Value: events.Mask}
		}
	}
	if bound, err := shown.Bind(a); err == nil { // it may need a value that an earlier action sets
		a = bound
	}
	env := shown.Env()
	for _, name := range reference.EnvNames(a, "") {
		if ref, _ := reference.Parse(name); ref.Kind != reference.Builtin && reference.Lookup(env, name) != "" {
			a.Env = append(slices.Clip(a.Env), name+"="+reference.Lookup(env, name))
		}
	}
	return a
}
