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

// keepsRotated reports whether an undo leaves a key of a Secret because somebody else has set it, and adds a note if so. The earlier
// revision's password may no longer open anything, and the live one may be the only copy, even if a later revision has looked it up.
func (p *Plan) keepsRotated(d compare.Difference) bool {
	if p.request.Undo == NoUndo || !p.isKey(d.Path) || d.Before == nil {
		return false
	}
	editor := p.keyEditor(d.Path.Last().Name)
	if editor != "" {
		p.Notes = append(p.Notes, fmt.Sprintf("%s keeps the value that %s gave it, which may be a credential in use; `decklog drift --repair` overwrites it", d.Path, editor))
	}
	return editor != ""
}

// isKey reports whether a field is a key of a Secret.
func (p *Plan) isKey(path compare.Path) bool {
	return len(path) == 2 && path[0].Name == "data" && p.is("Secret")
}

// lastEditor returns whoever but a chart has set a field last, or else has applied it as a Secret's stringData.
func (p *Plan) lastEditor(path compare.Path) Editor {
	editor := p.editors.Last(path)
	if editor.Manager == "" && p.isKey(path) {
		return p.textEditors().Last(compare.Path{{Name: "stringData"}, path.Last()})
	}
	return editor
}

// keyEditor returns the manager, other than a chart's or the keeper, that has set a key of a Secret, or "".
func (p *Plan) keyEditor(key string) string {
	owners := slices.Concat(p.editors.of(compare.Path{{Name: "data"}, {Name: key}}), p.textEditors().of(compare.Path{{Name: "stringData"}, {Name: key}}))
	for _, owner := range owners {
		if owner.Manager != keeper {
			return owner.Manager
		}
	}
	return ""
}

// findTextEditors returns the editors of a Secret's stringData. Whoever has applied that is on record for it, and nobody for the data that it became.
func (p *Plan) findTextEditors() Editors {
	return EditorsOf(patched(p.request.Live, []compare.Difference{{Path: compare.Path{{Name: "stringData"}}, After: p.request.Live.Object["data"]}}))
}

func (p *Plan) unwantedKeys() (paths []compare.Path) {
	if !p.is("Secret") {
		return nil
	}
	data, _ := p.request.Live.Object["data"].(Fields)
	ofText := p.textEditors()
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
