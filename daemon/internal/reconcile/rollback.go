package reconcile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Generation picks the good generation with the given number or, for 0, the
// last one before the package's present generation.
func Generation(p *projector.Package, number int) (projector.Generation, error) {
	var known []string
	for _, g := range slices.Backward(p.Good) {
		if g.Number == number || number == 0 && g.Number < p.Generation {
			return g, nil
		}
		known = append(known, strconv.Itoa(g.Number))
	}
	if number == 0 || len(known) == 0 {
		return projector.Generation{}, fmt.Errorf("this ledger knows no earlier generation in which %s was Ready; deploy the version that you want", p.Key.Package)
	}
	return projector.Generation{}, fmt.Errorf("generation %d of %s is not one that ended Ready; those are: %s",
		number, p.Key.Package, strings.Join(known, ", "))
}

// Rollback plans to return a package to a past state of its own: what was added
// since goes by its finalizer steps, then each chart returns to its revision.
// A release that was there before the package took it over is only marked as dropped.
func Rollback(p, past *projector.Package, f Finalizing) (Plan, error) {
	start, err := f.finalize(p,
		func(c *events.Component) bool { return past.Component(c.Name) == nil },
		func(_ *events.Component, chart *events.Chart) bool {
			_, then := past.Chart(chart.Release)
			return then == nil && !chart.TakenOver
		})
	if err != nil {
		return Plan{}, err
	}
	start.Kind, start.Generation, start.Restores = events.Rollback, p.Generation+1, past.Generation

	var declared []events.Release
	for component, chart := range past.Charts() {
		if !chart.Dropped && !component.Dropped {
			step := releaseStep(events.StepRollback, component.Name, chart.Name, chart.Release)
			step.To, step.Expect, step.Version, step.NoWait = chart.Revision, f.Latest[chart.Release], chart.Version, chart.NoWait
			start.Steps, declared = append(start.Steps, step), append(declared, chart.Release)
		}
	}
	start.Steps = chain(start.Steps...)

	definition := past.Definition
	definition.Components = slices.Clone(definition.Components)
	for _, component := range past.Components {
		if !component.Dropped {
			start.Deploys = append(start.Deploys, component.Name)
			continue
		}
		definition.Components = slices.DeleteFunc(definition.Components,
			func(c events.ComponentDefinition) bool { return c.Name == component.Name })
	}
	recorded := p.Redefine(definition, declared)
	return Plan{Start: start, Definition: &recorded}, nil
}
