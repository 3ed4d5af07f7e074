package merge

import (
	"slices"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// quietAdditions are the places where people add what is no drift: the object's own labels, annotations and finalizers,
// by which they and their tools mark it; the replicas that a chart leaves open; and the mark of `kubectl rollout restart`.
var quietAdditions = []string{"metadata", "spec.replicas", `*.annotations["kubectl.kubernetes.io/*"]`}

// peoplesAdditions returns the removal of what people have added, if the write restores the object. It
// spares Secrets and volumes, where that may be the only copy of a credential, or what binds stored data.
func (p *Plan) peoplesAdditions() (removals []compare.Difference) {
	if !p.request.Restore || !p.editors.Any() || p.is("Secret", "PersistentVolume", "PersistentVolumeClaim") {
		return nil
	}
	for _, d := range p.extras() {
		found, _ := p.addedByPeople(d)
		removals = append(removals, found...)
	}
	return removals
}

// addedByPeople returns the removal of what people have put in a part that the chart lacks, and whether something in it has to stay.
func (p *Plan) addedByPeople(part compare.Difference) (removals []compare.Difference, stays bool) {
	isQuiet := part.Path.Under(quietAdditions...) && !isMoved(p.request.Live, part.Path)
	if isQuiet || p.isInjected(part.Path) || p.isIgnored(part.Path) {
		return nil, true
	}
	setters := slices.DeleteFunc(p.editors.of(part.Path), func(owner compare.Owner) bool { return owner.Share == compare.Part })
	if slices.ContainsFunc(setters, func(owner compare.Owner) bool { return !isPerson(owner.Manager) }) && len(p.partsOf(part)) == 0 {
		return nil, true
	}
	for _, inner := range part.Split(p.request.Live) {
		found, innerStays := p.addedByPeople(inner)
		removals = append(removals, found...)
		stays = stays || innerStays
	}
	if !stays && slices.ContainsFunc(setters, func(owner compare.Owner) bool { return isPerson(owner.Manager) }) {
		return []compare.Difference{{Path: part.Path}}, false
	}
	return removals, stays
}

// lostAdditions returns the removal of what people have added to an atomic value, which an apply replaces whole.
func (p *Plan) lostAdditions() (lost []compare.Difference) {
	if !p.request.ServerSide || !p.editors.Any() {
		return nil
	}
	for _, d := range p.extras() {
		isReplaced := p.editors.isAtomicEntry(d.Path) && p.has(p.Want, d.Path.Parent()) && !p.has(p.Want, d.Path)
		if isReplaced && p.editors.Last(d.Path).IsPerson() {
			lost = append(lost, compare.Difference{Path: d.Path})
		}
	}
	return lost
}
