package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// Runs reports whether, by the record, the package runs just what a good generation had.
func (p *Package) Runs(g Generation) bool {
	for _, chart := range p.Charts() {
		if chart.HelmStatus != "deployed" {
			return false
		}
	}
	return !p.hasReleaseDrift() && p.state().equal(g.State)
}

// Fallback returns the generation that a rollback without a number would choose. A rollback also reads Helm's
// records and looks at the pods, so known is false wherever those would decide, as well as where there is none.
func (p *Package) Fallback() (_ Generation, known bool) {
	if inProgress := p.Phase == events.PhaseDeploying || p.Phase == events.PhaseRemoving; inProgress || p.hasReleaseDrift() {
		return Generation{}, false
	}
	if unfinished := p.UnfinishedRollback(); unfinished != nil {
		i := slices.IndexFunc(p.Good, func(g Generation) bool { return g.Number == unfinished.Restores })
		if i < 0 {
			return Generation{}, false
		}
		return p.Good[i], true
	}
	now, seenHealthy := p.state(), p.healthyContents()
	for _, g := range slices.Backward(p.Good) {
		switch {
		case g.Number == p.Generation && p.LaterOperations > 0: // a removal or a prune has moved on from it
		case p.Phase == events.PhaseReady && now.equal(g.State):
		case p.Phase == events.PhaseReady && !p.changesRelease(g):
			return Generation{}, false // only Helm's records tell whether a rollback would change anything
		default:
			return g, g.wasSeenHealthy(seenHealthy)
		}
	}
	return Generation{}, false
}

// changesRelease reports whether a return to a generation is certain to change or remove one of the package's releases.
func (p *Package) changesRelease(g Generation) bool {
	shared := 0
	for _, chart := range p.Charts() {
		then, had := g.State.Releases[chart.Release.String()]
		// Whoever has not put a revision's images on record has not said which revision it repeats either.
		described := then.Images != nil && chart.ImagesOf(chart.Revision) != nil
		if had && described && then.Content != chart.Content() || !had && !chart.TakenOver {
			return true
		}
		if had {
			shared++
		}
	}
	return shared < len(g.State.Releases)
}

func (p *Package) state() *State {
	return stateOf(events.Generation{Definition: p.Definition, Components: p.Components})
}

// hasReleaseDrift reports whether the record shows that another tool has changed a release.
func (p *Package) hasReleaseDrift() bool {
	if slices.ContainsFunc(p.Drift, func(d Drift) bool { return d.OfRelease() }) {
		return true
	}
	return p.Progress != nil && slices.ContainsFunc(p.Progress.Charts, func(c events.ChartProgress) bool {
		_, chart := p.Chart(c.Release)
		return c.Foreign || chart != nil && c.IsAheadOf(*chart)
	})
}
