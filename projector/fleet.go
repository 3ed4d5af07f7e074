package projector

import (
	"cmp"
	"slices"

	"github.com/decklog/decklog/events"
)

// Newest takes what several ledgers know of their packages, and keeps for each
// package the state that was current last. Owners take turns under a Lease and
// begin from what they find, so that state builds on all the others.
func Newest(all []*Package) []*Package {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b *Package) int {
		return cmp.Or(b.Current.Compare(a.Current), b.Changed.Compare(a.Changed))
	})
	newest := firstInEachCluster(all, func(p *Package) (string, events.Target) { return p.Key.StateNamespace + "/" + p.Key.Slug(), p.Target })
	slices.SortFunc(newest, func(a, b *Package) int {
		return cmp.Or(cmp.Compare(a.Key.Slug(), b.Key.Slug()), byKey(a, b))
	})
	return newest
}

// NewestReleases is to observed releases what [Newest] is to packages.
func NewestReleases(all []*Release) []*Release {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b *Release) int { return b.Observed.Compare(a.Observed) })
	newest := firstInEachCluster(all, func(r *Release) (string, events.Target) { return r.Name().String(), r.Target })
	slices.SortFunc(newest, func(a, b *Release) int { return compareKeys(a.Key, b.Key) })
	return newest
}

// firstInEachCluster keeps the first of those that share a name and seem to share a cluster.
func firstInEachCluster[T any](all []T, identify func(T) (name string, at events.Target)) (first []T) {
	seen := map[string][]events.Target{}
	for _, one := range all {
		if name, at := identify(one); !slices.ContainsFunc(seen[name], at.Resembles) {
			seen[name], first = append(seen[name], at), append(first, one)
		}
	}
	return first
}
