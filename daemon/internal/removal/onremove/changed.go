package onremove

import (
	"bytes"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// A deploy's inputs go on record before it acts. If it then fails, what the component has
// made may be under the old values or the new, and only the user can tell.

// packageValues stands for all of those among the changed inputs.
const packageValues = ".Values"

// noteChanges lists in a deploy's inputs those that may differ from what a component on record has had.
func noteChanges(next *events.RemovalInputs, p *projector.Package, component string) {
	if p.Component(component) == nil {
		return
	}
	old := recordedInputs(p, component)
	changed := slices.Clone(old.Changed)
	for name, value := range next.Variables {
		if was, had := old.Variables[name]; had && was != value || !had && (!old.Complete || slices.Contains(old.Withheld, name)) {
			changed = append(changed, reference.VariablePrefix+name)
		}
	}
	for name, value := range next.Constants {
		if was, had := old.Constants[name]; had && was != value {
			changed = append(changed, reference.ConstantPrefix+name)
		}
	}
	if next.Values != nil && !bytes.Equal(old.Values, next.Values) {
		changed = append(changed, packageValues)
	}
	if len(changed) > 0 {
		slices.Sort(changed)
		next.Changed, next.Since = slices.Compact(changed), p.Generation+1
	}
}

// withoutDoubtful returns a component's inputs less those that an unfinished deploy has changed. Only these stay listed as changed.
func withoutDoubtful(inputs events.RemovalInputs, p *projector.Package, component string) events.RemovalInputs {
	c := p.Component(component)
	succeeded := c != nil && c.Status == events.StatusSucceeded && c.Generation >= inputs.Since
	wasReady := slices.ContainsFunc(p.Good, func(g projector.Generation) bool { return g.Number >= inputs.Since })
	if succeeded || wasReady || len(inputs.Changed) == 0 {
		inputs.Changed, inputs.Since = nil, 0
		return inputs
	}
	inputs.Complete = false
	without := func(values map[string]string, prefix string) map[string]string {
		values = maps.Clone(values)
		maps.DeleteFunc(values, func(name, _ string) bool { return slices.Contains(inputs.Changed, prefix+name) })
		return values
	}
	inputs.Variables, inputs.Constants = without(inputs.Variables, reference.VariablePrefix), without(inputs.Constants, reference.ConstantPrefix)
	if slices.Contains(inputs.Changed, packageValues) {
		inputs.Values = nil
	}
	return inputs
}
