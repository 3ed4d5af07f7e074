package merge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// weighKeys sorts the keys of a live Secret that a chart may have set, and that this one lacks. It returns the live values of those that stay
// and would go unless they were sent, and the removal of those that Helm has left over from earlier revisions because they came as
// stringData. A revoked credential would otherwise live on.
func (p *Plan) weighKeys() (kept, stale []compare.Difference) {
	var unowned []compare.Difference
	for _, path := range p.unwantedKeys() {
		isLeftOver := !p.has(p.Droppable, path)
		// A key that is only left over does not fail a Secret which cannot change, nor go from one that is left to others.
		isSpared := isLeftOver && (p.request.Live.Object["immutable"] == true || p.isIgnored(path))
		stays := isSpared || p.request.KeepsKey != nil && p.request.KeepsKey(path.Last().Name)
		if stays {
			p.KeptKeys = append(p.KeptKeys, path.Last().Name)
		}
		switch {
		case stays && p.editors.isCharts(path):
			kept = append(kept, p.asLive(path))
		case stays && !isLeftOver:
			unowned = append(unowned, compare.Difference{Path: path})
		case !stays && isLeftOver:
			stale = append(stale, compare.Difference{Path: path})
			p.Notes = append(p.Notes, fmt.Sprintf("%s goes, as it is left over from an earlier revision", path))
		}
	}
	if len(unowned) > 0 {
		p.Droppable = patched(p.Droppable, unowned)
	}
	if len(p.KeptKeys) > 0 && p.Want.Object["data"] == nil { // a write that drops the data takes all of it
		kept = slices.Insert(kept, 0, compare.Difference{Path: compare.Path{{Name: "data"}}, After: Fields{}})
	}
	return kept, stale
}

func (p *Plan) unwantedKeys() (paths []compare.Path) {
	if !p.is("Secret") {
		return nil
	}
	data, _ := p.request.Live.Object["data"].(Fields)
	// Whoever has applied stringData is on record for that, and nobody for the data that it became.
	asText := patched(p.request.Live, []compare.Difference{{Path: compare.Path{{Name: "stringData"}}, After: data}})
	ofText := EditorsOf(asText)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		path := compare.Path{{Name: "data"}, {Name: key}}
		if p.has(p.request.Want, path) {
			continue
		}
		// A key that this write drops is weighed even if somebody has rotated it, since the client's side would remove it.
		if p.isEdited(path) && !p.has(p.Droppable, path) || ofText.Last(compare.Path{{Name: "stringData"}, {Name: key}}).Manager != "" {
			continue
		}
		if p.has(p.Droppable, path) || p.editors.isCharts(path) || ofText.isCharts(compare.Path{{Name: "stringData"}}) {
			paths = append(paths, path)
		}
	}
	return paths
}
