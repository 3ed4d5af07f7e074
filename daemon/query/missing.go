package query

import "github.com/decklog/decklog/events"

// noteMissing sets [Outline.Missing] for operations in causal order. Each deploy and rollback makes the next generation
// of its package, so a number that was skipped belongs to one whose events never arrived, or to another tool's.
func noteMissing(outlines []*Outline, identity func(cluster string) string) {
	latest := map[events.Key]int{}
	for _, o := range outlines {
		if o.Kind != events.Deploy && o.Kind != events.Rollback {
			continue
		}
		key := o.Key
		key.Cluster = identity(key.Cluster)
		o.Missing = max(o.Generation-latest[key]-1, 0)
		latest[key] = o.Generation
	}
}
