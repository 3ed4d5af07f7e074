package reconcile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// AsFound asks [Generation] for generation 0.
const AsFound = -1

// Generation picks the good generation with the given number or, for 0, the
// last one before the package's present generation.
func Generation(p *projector.Package, number int) (projector.Generation, error) {
	var known []string
	for _, g := range slices.Backward(p.Good) {
		if number == 0 && g.Number < p.Generation || number != 0 && g.Number == max(number, 0) {
			return g, nil
		}
		known = append(known, strconv.Itoa(g.Number))
	}
	if number == 0 || len(known) == 0 {
		return projector.Generation{}, fmt.Errorf("decklog knows no earlier generation in which %s was Ready; deploy the version that you want", p.Key.Package)
	}
	return projector.Generation{}, fmt.Errorf("generation %d of %s is not one that ended Ready; those are: %s",
		max(number, 0), p.Key.Package, strings.Join(known, ", "))
}

// Found is a release as another tool left it.
type Found struct {
	events.Content
	Time time.Time
}

// GenerationZero returns the state in which a package's first deploy finds some of its releases. Helm keeps
// no definition, so it has the deploy's own, less the other components and what identifies the source.
func GenerationZero(pkg *spec.Package, found map[events.Release]Found) (events.Generation, error) {
	g := events.Generation{By: events.ByHelm, Definition: pkg.Definition}
	g.Definition.Digest, g.Definition.Components = "", nil
	var version string
	for component, chart := range pkg.Selected() {
		was, exists := found[chart.Release]
		if !exists {
			continue
		}
		if len(g.Components) == 0 || g.Components[len(g.Components)-1].Name != component {
			g.Components = append(g.Components, events.Component{Name: component, Status: events.StatusSucceeded})
			g.Definition.Components = append(g.Definition.Components, pkg.Definition.Component(component))
		}
		last := &g.Components[len(g.Components)-1]
		last.Charts = append(last.Charts, events.Chart{
			Release: chart.Release, Name: chart.Name, Version: was.Version, Status: events.StatusSucceeded, Revision: was.Revision, NoWait: chart.NoWait,
		})
		if was.Time.After(g.Time) {
			g.Time = was.Time
		}
		if pkg.Plain != nil {
			version = was.Version
		}
	}
	var err error
	g.Definition, err = g.Definition.WithVersion(version)
	return g, err
}

// Rollback plans to return a package to a past state of its own: what was added
// since goes by its finalizer steps, then each chart returns to its revision.
// A release that was there before the package took it over is only marked as dropped.
func Rollback(p *projector.Package, to events.Generation, f Finalizing) (Plan, error) {
	past := &projector.Package{Record: events.Record{Components: to.Components}}
	start, err := f.finalize(p,
		func(c *events.Component) bool { return past.Component(c.Name) == nil },
		func(_ *events.Component, chart *events.Chart) bool {
			_, then := past.Chart(chart.Release)
			return then == nil && !chart.TakenOver
		})
	if err != nil {
		return Plan{}, err
	}
	start.Kind, start.Generation, start.Restores = events.Rollback, p.Generation+1, to.Number

	var declared []events.Release
	for component, chart := range past.Charts() {
		if !chart.Dropped && !component.Dropped {
			step := releaseStep(events.StepRollback, component.Name, chart.Name, chart.Release)
			step.To, step.Expect, step.Version, step.NoWait = chart.Revision, f.Latest[chart.Release], chart.Version, chart.NoWait
			start.Steps, declared = append(start.Steps, step), append(declared, chart.Release)
		}
	}
	start.Steps = chain(start.Steps...)
	if f.Policy.DeleteData {
		start.Steps = deleteKeptData(p, start)
	}

	definition := to.Definition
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
