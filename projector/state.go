package projector

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/decklog/decklog/events"
)

// State is what a generation has running, in as much detail as it takes to tell generations
// apart and to keep the revisions that they need. Nothing changes it once it is made.
type State struct {
	// Releases go by their namespace and name.
	Releases map[string]ReleaseState `json:"releases,omitempty"`
	// Rest is a digest of the components without a chart, and of the images and branches that were pushed.
	Rest string `json:"rest,omitempty"`
}

// ReleaseState is a release as a generation has it.
type ReleaseState struct {
	Revision int `json:"revision"`
	// Content is as [events.Chart.Content] returns it.
	Content string `json:"content,omitempty"`
	// Unwaited is set if the generation was made without waiting for the release to be ready.
	Unwaited bool `json:"unwaited,omitempty"`
	// Images is nil if they are not known.
	Images []string `json:"images,omitzero"`
}

func stateOf(g events.Generation) *State {
	state := &State{Releases: map[string]ReleaseState{}}
	var chartless []string
	for _, component := range g.Components {
		if len(component.Charts) == 0 {
			chartless = append(chartless, component.Name)
		}
		for _, chart := range component.Charts {
			// Helm's records do not say whether it waited.
			unwaited := chart.NoWait || g.By == events.ByHelm
			state.Releases[chart.Release.String()] = ReleaseState{chart.Revision.Number, chart.Content(), unwaited, chart.ImagesOf(chart.Revision)}
		}
	}
	if pushed := g.Pushed(); len(chartless) > 0 || !pushed.IsZero() {
		state.Rest = events.Hash(fmt.Append(nil, chartless, pushed))
	}
	return state
}

func (s *State) equal(other *State) bool {
	return s.Rest == other.Rest && maps.EqualFunc(s.Releases, other.Releases, func(a, b ReleaseState) bool { return a.Content == b.Content })
}

// SeenHealthy lists the contents with which a release was seen to be ready: by the
// wait of a good generation, or by a later step just before it replaced them.
func (p *Package) SeenHealthy(release events.Release) []string {
	if _, chart := p.Chart(release); chart != nil {
		return p.seenHealthy(release, chart.Healthy)
	}
	return p.seenHealthy(release, nil)
}

// seenHealthy adds to the contents that steps have found ready those that a generation has waited for.
func (p *Package) seenHealthy(release events.Release, found []string) []string {
	contents, name := slices.Clone(found), release.String()
	for _, g := range p.Good {
		if r, has := g.State.Releases[name]; has && !r.Unwaited {
			contents = append(contents, r.Content)
		}
	}
	return contents
}

// noteHealthy records that a chart's present content is healthy, and forgets the contents that no generation has.
func (p *Package) noteHealthy(chart *events.Chart) {
	if slices.Contains(p.SeenHealthy(chart.Release), chart.Content()) {
		return
	}
	unused := func(content string) bool {
		return !slices.ContainsFunc(p.Good, func(g Generation) bool { return g.State.Releases[chart.Release.String()].Content == content })
	}
	chart.Healthy = append(slices.DeleteFunc(slices.Clone(chart.Healthy), unused), chart.Content())
}

// healthyContents returns [Package.SeenHealthy] by the names of all releases. It does its work only when first asked.
func (p *Package) healthyContents() func() map[string][]string {
	return sync.OnceValue(func() map[string][]string {
		contents := map[string][]string{}
		for _, chart := range p.Charts() {
			contents[chart.Release.String()] = p.seenHealthy(chart.Release, chart.Healthy)
		}
		return contents
	})
}

func (g Generation) wasSeenHealthy(healthyContents func() map[string][]string) bool {
	for name, r := range g.State.Releases {
		if r.Unwaited && !slices.Contains(healthyContents()[name], r.Content) {
			return false
		}
	}
	return true
}

// fallbacks returns the generations that a rollback without a number chooses between, newest first: the
// last that was seen healthy, and the last such one that differs from it. If none was seen healthy, all count.
func (p *Package) fallbacks() []Generation {
	seenHealthy := p.healthyContents()
	candidates := slices.DeleteFunc(slices.Clone(p.Good), func(g Generation) bool { return !g.wasSeenHealthy(seenHealthy) })
	if len(candidates) == 0 {
		candidates = p.Good
	}
	var found []Generation
	for _, g := range slices.Backward(candidates) {
		if len(found) == 0 || len(found) == 1 && !g.State.equal(found[0].State) {
			found = append(found, g)
		}
	}
	return found
}

// RevisionsNeeded returns the revisions of a release that a rollback without a number may return to, once the release has some content.
func (p *Package) RevisionsNeeded(release events.Release, content string) (revisions []int) {
	for _, g := range p.fallbacks() {
		r, has := g.State.Releases[release.String()]
		if has {
			revisions = append(revisions, r.Revision)
		}
		if r.Content != content {
			break // it differs, so a rollback goes no further
		}
	}
	return revisions
}
