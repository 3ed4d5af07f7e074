package events

import (
	"encoding/json"
	"slices"
)

// RemovalInputs is what a component's onRemove actions need of the deploy that put the
// component on record. An event holds the values of variables and templates only sealed.
type RemovalInputs struct {
	// Verbatim is set if the actions are known to be as their author wrote them.
	// Earlier versions of decklog cut the credentials out of URLs, and left no trace of that.
	Verbatim  bool              `json:"verbatim,omitempty"`
	Constants map[string]string `json:"constants,omitempty"`
	Variables map[string]string `json:"variables,omitempty"`
	// Withheld names the deploy's other variables, whose values are not on record.
	Withheld []string `json:"withheld,omitempty"`
	// Complete is set if the deploy had no variables but those. Of another tool's deploy, none is known.
	Complete bool `json:"complete,omitempty"`
	// Values and Package are what the actions' templates use of .Values and .Pkg.
	Values  json.RawMessage `json:"values,omitempty"`
	Package json.RawMessage `json:"package,omitempty"`
	// Changed names the inputs to which the deploy of generation Since gave other values, as in
	// ZARF_VAR_NAME, ZARF_CONST_NAME and .Values. Unless that deploy got through, either value may be in use.
	Changed []string `json:"changed,omitempty"`
	Since   int      `json:"since,omitempty"`
}

// All returns the actions of all the set's lists, with its defaults applied.
func (s ActionSet) All() []Action {
	all := slices.Concat(s.Before, s.After, s.OnSuccess, s.OnFailure)
	for i, a := range all {
		all[i] = s.Resolve(a)
	}
	return all
}

// OnRemove returns the component's onRemove actions. It returns none if its text cannot be read.
func (c ComponentDefinition) OnRemove() []Action {
	actions, _ := c.Actions()
	return actions.OnRemove.All()
}

// Constants reads the package's constants from its text.
func (d Definition) Constants() map[string]string {
	var listed []struct{ Name, Value string }
	_ = json.Unmarshal(d.Package["constants"], &listed) // it may have none
	constants := map[string]string{}
	for _, c := range listed {
		constants[c.Name] = c.Value
	}
	return constants
}
