package events

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// Actions are a component's actions, by occasion.
type Actions struct {
	OnDeploy ActionSet `json:"onDeploy,omitzero"`
	OnRemove ActionSet `json:"onRemove,omitzero"`
}

// ActionSet is the actions of one occasion.
type ActionSet struct {
	Defaults  Action   `json:"defaults,omitzero"`
	Before    []Action `json:"before,omitempty"`
	After     []Action `json:"after,omitempty"`
	OnSuccess []Action `json:"onSuccess,omitempty"`
	OnFailure []Action `json:"onFailure,omitempty"`
}

// Actions reads the component's actions from its text.
func (c ComponentDefinition) Actions() (Actions, error) {
	var component struct{ Actions Actions }
	if len(c.Spec) == 0 {
		return Actions{}, nil
	}
	if err := json.Unmarshal(c.Spec, &component); err != nil {
		return Actions{}, fmt.Errorf("read the actions of component %s: %w", c.Name, err)
	}
	return component.Actions, nil
}

// Resolve returns an action of the set with the set's defaults applied. As in
// Zarf, a wait ignores them.
func (s ActionSet) Resolve(a Action) Action {
	if a.Wait != nil {
		a.MaxRetries = nil
		return a
	}
	d := s.Defaults
	a.Mute, a.Dir, a.Shell = cmp.Or(a.Mute, d.Mute), cmp.Or(a.Dir, d.Dir), cmp.Or(a.Shell, d.Shell)
	a.MaxTotalSeconds, a.MaxRetries = cmp.Or(a.MaxTotalSeconds, d.MaxTotalSeconds), cmp.Or(a.MaxRetries, d.MaxRetries)
	a.Env = slices.Concat(d.Env, a.Env)
	return a
}
