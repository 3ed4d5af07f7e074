package merge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// unwantedKeys returns the paths of those keys of a live Secret that a chart has set, and that this one lacks.
func (p *Plan) unwantedKeys() (paths []compare.Path) {
	if !p.is("Secret") || len(p.request.Applied) == 0 {
		return nil
	}
	data, _ := p.request.Live.Object["data"].(Fields)
	// Whoever has applied stringData is on record for that, and nobody for the data that it became.
	asText := patched(p.request.Live, []compare.Difference{{Path: compare.Path{{Name: "stringData"}}, After: data}})
	ofText := EditorsOf(asText)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		path := compare.Path{{Name: "data"}, {Name: key}}
		if p.has(p.request.Want, path) || p.isEdited(path) || ofText.Last(compare.Path{{Name: "stringData"}, {Name: key}}).Manager != "" {
			continue
		}
		if p.has(p.Droppable, path) || p.editors.isCharts(path) || ofText.isCharts(compare.Path{{Name: "stringData"}}) {
			paths = append(paths, path)
		}
	}
	return paths
}

// keptKeys returns the live values of those unwanted keys that stay.
func (p *Plan) keptKeys() (kept []compare.Difference) {
	for _, path := range p.unwantedKeys() {
		// A key that is only left over does not fail a Secret which cannot change, nor go from one that is left to others.
		isSpared := !p.has(p.Droppable, path) && (p.request.Live.Object["immutable"] == true || p.isIgnored(path))
		if isSpared || p.request.KeepsKey != nil && p.request.KeepsKey(path.Last().Name) {
			kept = append(kept, p.asLive(path))
		}
	}
	return kept
}

// staleKeys returns the removal of the keys that a chart dropped some revisions ago, and that
// Helm has left because they came as stringData. A revoked credential would otherwise live on.
func (p *Plan) staleKeys() (removals []compare.Difference) {
	for _, path := range p.unwantedKeys() {
		if !p.has(p.Want, path) && !p.has(p.Droppable, path) {
			removals = append(removals, compare.Difference{Path: path})
			p.Notes = append(p.Notes, fmt.Sprintf("%s goes, as it is left over from an earlier revision", path))
		}
	}
	return removals
}
