package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// Redefine returns the event that gives the package a new definition, which
// declares the given releases. What is on record and not declared is marked as
// dropped, and a dropped component keeps its text and its place in the order.
func (p *Package) Redefine(next events.Definition, declared []events.Release) events.DefinitionRecorded {
	recorded := events.DefinitionRecorded{Definition: next}
	merged, at := slices.Clone(next.Components), 0
	for _, old := range p.Definition.Components {
		if i := slices.IndexFunc(merged, func(c events.ComponentDefinition) bool { return c.Name == old.Name }); i >= 0 {
			at = i + 1
		} else if p.Component(old.Name) != nil {
			merged, at = slices.Insert(merged, at, old), at+1
			recorded.DroppedComponents = append(recorded.DroppedComponents, old.Name)
		}
	}
	recorded.Definition.Components = merged
	for _, release := range p.Releases() {
		if !slices.Contains(declared, release) {
			recorded.DroppedReleases = append(recorded.DroppedReleases, release)
		}
	}
	return recorded
}
