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
	var newest []*Package
	kept := map[string][]*Package{}
	for _, p := range all {
		name := p.Key.StateNamespace + "/" + p.Key.Slug()
		if !slices.ContainsFunc(kept[name], func(other *Package) bool { return other.Target.Resembles(p.Target) }) {
			kept[name], newest = append(kept[name], p), append(newest, p)
		}
	}
	slices.SortFunc(newest, func(a, b *Package) int {
		return cmp.Or(cmp.Compare(a.Key.Slug(), b.Key.Slug()), byKey(a, b))
	})
	return newest
}

// NewestReleases is to observed releases what [Newest] is to packages.
func NewestReleases(all []*Release) []*Release {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b *Release) int { return b.Observed.Compare(a.Observed) })
	var newest []*Release
	kept := map[events.Release][]*Release{}
	for _, r := range all {
		if !slices.ContainsFunc(kept[r.Name()], func(other *Release) bool { return other.Target.Resembles(r.Target) }) {
			kept[r.Name()], newest = append(kept[r.Name()], r), append(newest, r)
		}
	}
	slices.SortFunc(newest, func(a, b *Release) int { return compareKeys(a.Key, b.Key) })
	return newest
}
