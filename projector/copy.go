package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// Clone copies all that the fold changes in place, and shares the rest.
func (p *Package) Clone() *Package {
	c := *p
	c.Components = cloneComponents(p.Components)
	c.Definition = cloneDefinition(p.Definition)
	c.Good = slices.Clone(p.Good)
	c.Finalized = slices.Clone(p.Finalized)
	c.Drift = slices.Clone(p.Drift)
	if p.Operation == nil {
		return &c
	}
	op := p.Operation.shallowCopy()
	for i, step := range op.Steps {
		op.Steps[i] = step.clone()
	}
	if op.Before != nil {
		op.Before = &Snapshot{cloneDefinition(op.Before.Definition), cloneComponents(op.Before.Components)}
	}
	c.Operation = op
	return &c
}

// After returns the state as it will be after some events of the open operation's steps, but for their times and its
// head. It passes over any other payload. The two states share what is the same, so neither may be changed.
func (p *Package) After(payloads ...events.Payload) *Package {
	for _, payload := range payloads {
		if step, ok := payload.(ofStep); ok && p.Open() {
			p = p.cloneFor(step.Ref())
			p.advance(events.Event{Time: p.Changed}, payload)
		}
	}
	return p
}

// ofStep is a payload that is about one step.
type ofStep interface{ Ref() events.StepRef }

// cloneFor copies only what an event of one step of the open operation can change, so that such an event
// costs little however large the package is.
func (p *Package) cloneFor(step events.StepRef) *Package {
	c := *p
	c.Operation = p.Operation.shallowCopy()
	if i := c.Operation.indexOf(step.ID); i >= 0 {
		c.Operation.Steps[i] = c.Operation.Steps[i].clone()
	}
	c.Finalized = slices.Clip(p.Finalized)
	c.Components = slices.Clone(p.Components)
	owner, _ := c.Chart(step.Release)
	for _, component := range []*events.Component{owner, c.Component(step.Component)} {
		if component != nil {
			component.Charts = slices.Clone(component.Charts)
		}
	}
	return &c
}

func (o *Operation) shallowCopy() *Operation {
	c := *o
	c.Steps = slices.Clone(o.Steps)
	return &c
}

func (s *StepState) clone() *StepState {
	c := *s
	c.Troubles = slices.Clone(s.Troubles)
	c.Pushed = slices.Clip(s.Pushed)
	return &c
}

func cloneDefinition(d events.Definition) events.Definition {
	d.Components = slices.Clone(d.Components)
	return d
}

func cloneComponents(components []events.Component) []events.Component {
	clone := slices.Clone(components)
	for i := range clone {
		clone[i].Charts = slices.Clone(clone[i].Charts)
	}
	return clone
}
