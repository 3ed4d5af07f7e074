package reconcile

import (
	"iter"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Found is a release as another tool left it. Its images are as in [events.RevisionImages], or nil.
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
		if was.Images != nil {
			last.Charts[len(last.Charts)-1].Images = []events.RevisionImages{{Revision: was.Revision, Images: was.Images}}
		}
		if was.Time.After(g.Time) {
			g.Time = was.Time
		}
		if pkg.Definition.MadeByInstall() {
			version = was.Version
		}
	}
	var err error
	g.Definition, err = g.Definition.WithVersion(version)
	return g, err
}

// Rollback plans to return a package to a past state of its own: what was added
// since goes by its finalizer steps, then each chart returns to its revision.
func Rollback(p *projector.Package, to Target, f Finalizing) (Plan, error) {
	start, err := f.finalize(p, to.removesComponent, to.removesChart)
	if err != nil {
		return Plan{}, err
	}
	start.Kind, start.Generation, start.Restores, start.Only = events.Rollback, p.Generation+1, to.Number, to.Only

	var declared []events.Release
	for component, chart := range declaredCharts(to.Components) {
		step := releaseStep(events.StepRollback, component, chart.Name, chart.Release)
		step.To, step.Expect, step.Version, step.NoWait = chart.Revision, f.Latest[chart.Release], chart.Version, chart.NoWait
		start.Steps, declared = append(start.Steps, step), append(declared, chart.Release)
	}
	start.Steps = chain(start.Steps...)
	if f.Policy.DeleteData {
		start.Steps = deleteKeptData(p, start)
	}

	for component, chart := range declaredCharts(p.Components) {
		if !to.covers(component) {
			declared = append(declared, chart.Release)
		}
	}
	for _, component := range to.Components {
		if !component.Dropped {
			start.Deploys = append(start.Deploys, component.Name)
		}
	}
	recorded := p.Redefine(to.definitionFor(p), declared)
	return Plan{Start: start, Definition: &recorded}, nil
}

// Target is where a rollback leads.
type Target struct {
	// Generation has only the components that return, and each chart at the revision to restore.
	events.Generation
	// Only names the components that return. It is empty if all do.
	Only []string
	// Unseen lists the newer generations that were passed over because nobody saw them healthy.
	Unseen []int
}

func (t Target) covers(component string) bool {
	return len(t.Only) == 0 || slices.Contains(t.Only, component)
}

func (t Target) record() *projector.Package {
	return &projector.Package{Record: events.Record{Components: t.Components}}
}

func (t Target) removesComponent(c *events.Component) bool {
	return t.covers(c.Name) && t.record().Component(c.Name) == nil
}

// removesChart spares a release that was there before the package took it over, which is only marked as dropped.
func (t Target) removesChart(c *events.Component, chart *events.Chart) bool {
	_, then := t.record().Chart(chart.Release)
	return t.covers(c.Name) && then == nil && !chart.TakenOver
}

// definitionFor returns the definition that a package has after the rollback, less its dropped components.
// If only some components return, it is the present one with their old texts.
func (t Target) definitionFor(p *projector.Package) events.Definition {
	then := withoutDropped(t.Definition, t.Components)
	if len(t.Only) == 0 {
		return then
	}
	mixed := p.Definition
	mixed.Components = nil
	mixed.Digest = then.Digest // it must no longer pass for the present source
	now := withoutDropped(p.Definition, p.Components)
	for _, text := range p.Definition.Components {
		source := now
		if t.covers(text.Name) {
			source = then
		}
		if text = source.Component(text.Name); text.Name != "" {
			mixed.Components = append(mixed.Components, text)
		}
	}
	return mixed
}

func withoutDropped(definition events.Definition, components []events.Component) events.Definition {
	definition.Components = slices.DeleteFunc(slices.Clone(definition.Components), func(text events.ComponentDefinition) bool {
		return slices.ContainsFunc(components, func(c events.Component) bool { return c.Name == text.Name && c.Dropped })
	})
	return definition
}

// declaredCharts yields the charts that are not dropped, each with its component's name.
func declaredCharts(components []events.Component) iter.Seq2[string, *events.Chart] {
	return func(yield func(string, *events.Chart) bool) {
		for _, component := range components {
			for i, chart := range component.Charts {
				if !component.Dropped && !chart.Dropped && !yield(component.Name, &component.Charts[i]) {
					return
				}
			}
		}
	}
}
