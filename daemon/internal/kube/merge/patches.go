package merge

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// Patches returns the patch that makes the write on the client's side. If that puts back what others have added to a part
// which the chart drops, a second one follows that does not, for when the server refuses what is left of the part.
func (p *Plan) Patches() ([]Patch, error) {
	live := p.request.Live
	base := patched(live, p.removals)
	m, err := newThreeWay(cmp.Or(p.Droppable, p.Want), p.Want, base)
	if err != nil {
		return nil, err
	}
	if len(p.removals) == 0 && !p.editors.Any() {
		patch, err := m.request()
		return []Patch{patch}, err
	}
	merged, err := m.result()
	if err != nil {
		return nil, err
	}
	var patches []Patch
	if spared := p.othersAmong(p.neverApplied(compare.Objects(base, merged))); len(spared) > 0 {
		patch, err := patchTo(putBack(merged, spared, live), live)
		if err != nil {
			return nil, err
		}
		patches = append(patches, patch)
	}
	plain, err := m.request()
	if len(p.removals) > 0 {
		plain, err = patchTo(merged, live)
	}
	return append(patches, plain), err
}

// othersAmong returns the live values of those parts that others have added. An entry in an atomic value is drift, unless that was left to them.
func (p *Plan) othersAmong(parts []compare.Difference) (values []compare.Difference) {
	for _, d := range parts {
		editors := p.editors.of(d.Path)
		isOwnField := slices.ContainsFunc(editors, func(owner compare.Owner) bool { return owner.Share != compare.Enclosing })
		if isOwnField || len(editors) > 0 && !p.has(p.Want, d.Path.Parent()) && p.wasOthers(d.Path.Parent()) {
			values = append(values, compare.Difference{Path: d.Path, After: d.Before})
		}
	}
	return values
}

// putBack returns a merged object with some parts of the live one. An item gets the place in its list that it had.
func putBack(merged *unstructured.Unstructured, parts []compare.Difference, live *unstructured.Unstructured) *unstructured.Unstructured {
	result := patched(merged, parts) // which has copied each list that it adds to
	for _, d := range parts {
		if !d.Path.Last().InList {
			continue
		}
		_, to := placeIn(live, d)
		if items, from := placeIn(result, d); from > to {
			copy(items[to+1:], items[to:from])
			items[to] = d.After
		}
	}
	return result
}

// placeIn returns the list of an object that holds the item of a difference, and the item's place in it.
func placeIn(obj *unstructured.Unstructured, item compare.Difference) (items []any, place int) {
	list, _ := new(compare.Index).At(obj.Object, item.Path.Parent())
	items, _ = list.([]any)
	return items, slices.IndexFunc(items, func(other any) bool { return reflect.DeepEqual(other, item.After) })
}
