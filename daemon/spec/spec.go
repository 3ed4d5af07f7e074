// Package spec describes a package that is ready to deploy, whatever it was
// read from. It lives in memory only: unlike events, it holds values and secrets.
package spec

import (
	"iter"

	"github.com/decklog/decklog/events"
)

// Package is what a deploy is asked to make.
type Package struct {
	Name string
	// Override is the namespace that replaced the package's own, if any.
	Override string
	// Definition is what goes on record. The components' actions are read from it.
	Definition events.Definition
	// Components lists all that the package declares, in order of deployment.
	Components []Component
}

// Selected yields the charts to apply, in order, each with its component's name.
func (p *Package) Selected() iter.Seq2[string, Chart] {
	return func(yield func(string, Chart) bool) {
		for _, component := range p.Components {
			for _, chart := range component.Charts {
				if component.Selected && !yield(component.Name, chart) {
					return
				}
			}
		}
	}
}

// Component is a group of charts that is deployed as a whole or not at all.
type Component struct {
	Name     string
	Selected bool
	// Charts lists the component's charts, then its manifests. Those of a
	// component that is not selected have no files and no values.
	Charts []Chart
}

// Chart is one Helm release to install or upgrade.
type Chart struct {
	// Name is as the package's definition gives it, and Version as the chart does.
	Name    string
	Version string
	Release events.Release
	NoWait  bool
	// Files is the chart's content, subcharts included.
	Files  []File
	Values Values
}

// File is a file of a chart, named by its slash-separated path in the chart.
type File struct {
	Name string
	Data []byte
}

// Values are a chart's values. Only the chart knows their shape.
type Values = map[string]any
