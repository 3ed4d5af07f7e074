package merge

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// conflictsNamed is how many fields an error names.
const conflictsNamed = 5

// Conflict is a field that somebody has edited, and that a write would overwrite.
type Conflict struct {
	Path   compare.Path
	Editor Editor
}

// Conflicts is the error of a write that would overwrite edits.
type Conflicts []Conflict

func (c Conflicts) Error() string {
	return c.String() + "; make the chart agree with the edit, or pass --force-conflicts to overwrite it, " +
		"or keep it by naming the field in the object's annotation " + IgnoreAnnotation
}

// String names the fields and their editors.
func (c Conflicts) String() string {
	var named []string
	for _, conflict := range c[:min(len(c), conflictsNamed)] {
		named = append(named, fmt.Sprintf("with %q: %s", conflict.Editor.Manager, conflict.Path))
	}
	if len(c) > conflictsNamed {
		named = append(named, fmt.Sprintf("in %d more fields", len(c)-conflictsNamed))
	}
	return "conflict " + strings.Join(named, ", and ")
}

// MayConflict reports whether anyone has a share in the object with whom a write could conflict.
func (p *Plan) MayConflict() bool { return (p.request.ServerSide || p.is("Secret")) && p.editors.Any() }

// spares reports whether the write's method stops at an edit. The client's side does so only for a key that a
// person has set in one of the release's Secrets, which may be the only copy of a rotated password.
func (p *Plan) spares(path compare.Path, editor Editor) bool {
	return p.request.ServerSide || p.isKey(path) && editor.IsPerson() && len(p.request.Applied) > 0
}

// Conflicts returns the edits that the write overwrites, given the object as it would leave it. Unlike the server, it goes by
// meaning and not by text, and it passes over a field that somebody merely owns, or that was theirs to change.
func (p *Plan) Conflicts(after *unstructured.Unstructured) (all Conflicts) {
	if !p.MayConflict() {
		return nil
	}
	for _, d := range compare.Objects(p.request.Live, after) {
		isReordering := !reflect.DeepEqual(d.Before, p.at(p.request.Live, d.Path))
		if editor := p.lastEditor(d.Path); d.Before != nil && !isReordering && editor.Manager != "" && p.spares(d.Path, editor) && p.overwritesEdit(d, editor) {
			all = append(all, Conflict{d.Path, editor})
		}
	}
	return all
}

// HidesConflict reports whether an apply would overwrite an edit without the server's objecting, as it does one that came as stringData.
func (p *Plan) HidesConflict() bool {
	return p.is("Secret") && slices.ContainsFunc(p.Conflicts(p.Predicted), func(c Conflict) bool { return !p.editors.isShared(c.Path) })
}

func (p *Plan) overwritesEdit(d compare.Difference, editor Editor) bool {
	_, isDisplaced := p.displacedBy[d.Path.String()]
	isClaimed := isDisplaced || p.has(p.Want, d.Path)
	switch {
	case len(p.request.Applied) == 0:
		return isClaimed || p.editors.isAtomicEntry(d.Path)
	case p.wasOthers(d.Path):
		return false
	case p.wasApplied(d.Path):
		return isClaimed && (!p.isAsApplied(d.Path) || p.request.Undo == AfterFailure && editor.IsPerson())
	case editor.IsPerson():
		return true
	}
	// The chart may begin to set what a controller has added. It may not drop that from an atomic value, where it is drift.
	return d.After == nil && !isDisplaced && (d.Path.Last().InList || p.isUnchanged(d.Path.Parent()))
}

func (p *Plan) wasApplied(path compare.Path) bool {
	return slices.ContainsFunc(p.request.Applied, func(version *unstructured.Unstructured) bool { return p.has(version, path) })
}

// Yield returns the plan of the same write, less the fields in conflict. One that its neighbours cannot do without is sent with its live value.
func (p *Plan) Yield(conflicts Conflicts) *Plan {
	var yielded []compare.Difference
	for _, c := range conflicts {
		change, isDisplaced := p.displacedBy[c.Path.String()]
		switch last := c.Path.Last(); {
		case isDisplaced:
			yielded = append(yielded, p.asLive(c.Path), p.asLive(change))
		case last.InList, slices.Contains(mergeKeys, last.Name), !p.editors.isShared(c.Path):
			yielded = append(yielded, p.asLive(c.Path))
		default:
			yielded = append(yielded, compare.Difference{Path: c.Path})
		}
	}
	request := p.request
	request.Want = patched(request.Want, yielded)
	yielding := New(request)
	yielding.Keeps = true
	return yielding
}
