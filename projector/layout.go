package projector

import (
	"cmp"
	"slices"

	"github.com/decklog/decklog/events"
)

// Components stand in the definition's order, and charts in the order of the
// plans that added them, so that a record's layout does not depend on which
// deploy reached what.

// ensureComponent returns a component on record, and adds it if need be.
func (p *Package) ensureComponent(name string) *events.Component {
	if p.Component(name) == nil {
		p.Components = append(p.Components, events.Component{Name: name})
		p.sortComponents()
	}
	return p.Component(name)
}

func (p *Package) sortComponents() {
	ranks := p.Definition.Ranks()
	slices.SortStableFunc(p.Components, func(a, b events.Component) int { return cmp.Compare(ranks[a.Name], ranks[b.Name]) })
}

// ensureChart returns the record of a step's release in the step's component.
// It adds the record, or moves it there from another component.
func (p *Package) ensureChart(step events.Step) *events.Chart {
	entry := events.Chart{Release: step.Release}
	if owner, chart := p.Chart(step.Release); chart != nil {
		if owner.Name == step.Component {
			return chart
		}
		entry = *chart
		p.dropChart(step.Release)
		// A renamed component must not be removed under its old name.
		if owner.Dropped && len(owner.Charts) == 0 {
			p.dropComponent(owner.Name)
		}
	}

	component, at := p.ensureComponent(step.Component), 0
	if len(component.Charts) > 0 {
		earlier := map[events.Release]bool{}
		for _, other := range p.Operation.Steps[:p.Operation.indexOf(step.ID)] {
			earlier[other.Release] = true
		}
		for i, chart := range component.Charts {
			if earlier[chart.Release] {
				at = i + 1
			}
		}
	}
	component.Charts = slices.Insert(component.Charts, at, entry)
	return &component.Charts[at]
}

func (p *Package) dropChart(release events.Release) {
	if component, _ := p.Chart(release); component != nil {
		component.Charts = slices.DeleteFunc(component.Charts, func(c events.Chart) bool { return c.Release == release })
	}
}

func (p *Package) dropComponent(name string) {
	if component := p.Component(name); component != nil && component.Dropped {
		p.Definition.Components = slices.DeleteFunc(slices.Clone(p.Definition.Components),
			func(c events.ComponentDefinition) bool { return c.Name == name })
	}
	p.Components = slices.DeleteFunc(p.Components, func(c events.Component) bool { return c.Name == name })
}

// completeComponent records that the open operation is done with a component.
func (p *Package) completeComponent(name string) {
	switch op := p.Operation; {
	case slices.Contains(op.Removes, name):
		p.dropComponent(name)
	case slices.Contains(op.Deploys, name):
		component := p.ensureComponent(name)
		component.Status, component.Generation, component.Failure = events.StatusSucceeded, p.Generation, nil
	}
}
