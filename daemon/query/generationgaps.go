package query

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// fillGaps takes a team's operations in causal order. Each deploy and rollback makes the next generation of its package, so a
// number that was skipped belongs to one whose events never arrived, or to another tool's. It keeps
// only those secondhand outlines that are of such a generation, and counts the rest of the gap in [Outline.Missing].
func fillGaps(outlines []*Outline, identity func(cluster string) string) []*Outline {
	// Clocks can put a secondhand outline after later generations, so the order alone does not show that it is a repeat.
	type made struct {
		ledger, pkg string
		generation  int
	}
	idOf := func(o *Outline) made { return made{o.Ledger, o.Key.Package, o.Generation} }
	known := map[made]bool{}
	for _, o := range outlines {
		if !o.Secondhand {
			known[idOf(o)] = true
		}
	}
	latest := map[events.Key]int{}
	return slices.DeleteFunc(outlines, func(o *Outline) bool {
		if o.Kind != events.Deploy && o.Kind != events.Rollback {
			return false
		}
		key := o.Key
		key.Cluster = identity(key.Cluster)
		if o.Secondhand {
			if known[idOf(o)] || o.Generation == latest[key] {
				return true
			}
			known[idOf(o)] = true
		}
		o.Missing = max(o.Generation-latest[key]-1, 0)
		latest[key] = o.Generation
		return false
	})
}
