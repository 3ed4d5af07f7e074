package projector

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// DataKeptOf lists the objects that a release has left because they hold stored data.
func (p *Package) DataKeptOf(release events.Release) (objects []events.Object) {
	for _, kept := range p.KeptData {
		if kept.Release == release {
			objects = append(objects, kept.Object)
		}
	}
	return objects
}

func (p *Package) keepData(k events.DataKept) {
	p.KeptData = slices.DeleteFunc(slices.Clone(p.KeptData), func(kept events.KeptData) bool { return kept.Release == k.Release })
	for _, o := range k.Objects {
		p.KeptData = append(p.KeptData, events.KeptData{Release: k.Release, Object: o})
	}
}

// Kept says what an operation's steps have left in place. A step that a failure policy has taken back
// does not count, as its release needs those objects again. Nor does stored data that a later step has deleted.
func (o *Operation) Kept() (kept []string) {
	reverted, dataDeleted := map[events.Release]bool{}, map[events.Release]bool{}
	for _, step := range slices.Backward(o.Steps) {
		for _, object := range step.Last.Kept {
			deleted := dataDeleted[step.Release] && strings.Contains(object, events.HowToDeleteData)
			if !reverted[step.Release] && !deleted {
				kept = append(kept, object)
			}
		}
		if step.Cleanup && step.Kind == events.StepRollback && step.Done() {
			reverted[step.Release] = true
		}
		if step.Kind == events.StepDeleteData && step.Last.Outcome == events.Succeeded {
			dataDeleted[step.Release] = true
		}
	}
	return kept
}
