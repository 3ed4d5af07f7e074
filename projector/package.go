// Package projector folds events into the state of packages, and answers
// questions about that state. It is pure: the same events always give the
// same state, and nothing here reads a clock, a file or a cluster.
package projector

import (
	"iter"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Package is the fold of one package's events.
type Package struct {
	Key    events.Key    `json:"key"`
	Target events.Target `json:"target"`
	events.Record
	Definition events.Definition `json:"definition"`
	// Operation is the open operation, or else the last one. It is nil if
	// there was none since the record was adopted.
	Operation *Operation `json:"operation,omitempty"`
	// Good lists the newest generations that ended Ready, oldest first.
	Good []Generation `json:"good,omitempty"`

	FirstDeployed time.Time `json:"firstDeployed"`
	Changed       time.Time `json:"changed"`
	// Current is when the record was last known to be the cluster's newest.
	Current time.Time `json:"current"`
	// Head is the last event that changed the record, and Ledger the one that wrote it.
	Head   events.Head `json:"head"`
	Ledger string      `json:"ledger"`
	// Abandoned is another ledger's operation that is still to be settled.
	Abandoned string `json:"abandoned,omitempty"`
	// Adopted is the fingerprint of another writer's secret that the record
	// builds on, until a secret of this ledger's has replaced it.
	Adopted string `json:"adopted,omitempty"`
	// Unprojected is set from an operation's start until its end is in the secret.
	Unprojected bool `json:"unprojected,omitempty"`
	// Blocked says why unfinished work cannot go on.
	Blocked string `json:"blocked,omitempty"`
	// Drift lists what was seen to differ from what the package deployed. It is no part of the package secret.
	Drift []Drift `json:"drift,omitempty"`
	// Parts holds the pieces of the next event's payload, if that has been split.
	Parts []string `json:"parts,omitempty"`
}

// Known reports whether the package has any history.
func (p *Package) Known() bool { return p.Phase != "" }

// Live reports whether the package should have a secret.
func (p *Package) Live() bool { return p.Known() && p.Phase != events.PhaseRemoved }

// Open reports whether an operation has started and not finished.
func (p *Package) Open() bool { return p.Operation != nil && p.Operation.End == nil }

// Unfinished reports whether the package needs recovery if its owner is gone.
func (p *Package) Unfinished() bool { return p.Open() || p.Unprojected }

// Component returns a component on record, or nil.
func (p *Package) Component(name string) *events.Component {
	if i := slices.IndexFunc(p.Components, func(c events.Component) bool { return c.Name == name }); i >= 0 {
		return &p.Components[i]
	}
	return nil
}

// Charts yields every chart on record with its component, in order of deployment.
func (p *Package) Charts() iter.Seq2[*events.Component, *events.Chart] {
	return func(yield func(*events.Component, *events.Chart) bool) {
		for i := range p.Components {
			for j := range p.Components[i].Charts {
				if !yield(&p.Components[i], &p.Components[i].Charts[j]) {
					return
				}
			}
		}
	}
}

// Chart returns the record of a release and its component, or two nils.
func (p *Package) Chart(release events.Release) (*events.Component, *events.Chart) {
	for component, chart := range p.Charts() {
		if chart.Release == release {
			return component, chart
		}
	}
	return nil, nil
}

// ChartsByRelease is [Package.Chart] for a caller that looks up many.
func (p *Package) ChartsByRelease() map[events.Release]*events.Chart {
	charts := map[events.Release]*events.Chart{}
	for _, chart := range p.Charts() {
		charts[chart.Release] = chart
	}
	return charts
}

// Releases lists the releases on record, in order of deployment.
func (p *Package) Releases() []events.Release {
	var releases []events.Release
	for _, chart := range p.Charts() {
		releases = append(releases, chart.Release)
	}
	return releases
}

func (p *Package) rank(component string) int {
	return slices.IndexFunc(p.Definition.Components, func(c events.ComponentDefinition) bool { return c.Name == component })
}

// NotPushed lists the images and git repositories of the components on record, if a connected deploy has left them where they are.
func (p *Package) NotPushed() (images, repositories []string) {
	if p.Definition.Connectivity != events.Connected {
		return nil, nil
	}
	for _, c := range p.Components {
		ownImages, ownRepositories := p.Definition.Component(c.Name).Artifacts()
		images, repositories = append(images, ownImages...), append(repositories, ownRepositories...)
	}
	slices.Sort(images)
	slices.Sort(repositories)
	return slices.Compact(images), slices.Compact(repositories)
}
