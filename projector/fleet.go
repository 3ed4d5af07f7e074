package projector

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// Newest takes what several ledgers know of their packages, and keeps for each package the state that
// builds on all the others. Owners take turns under a Lease and begin from what they find, so that is the one
// with the highest generation, and then with the most operations since. Clocks decide only between
// states that saw the same operations, and between a removal and the next first deploy.
func Newest(all []*Package) []*Package { return new(Directory).Newest(all) }

// Newest is like the function [Newest], and knows which ids are of one cluster where their targets do not show it.
func (d *Directory) Newest(all []*Package) []*Package {
	return newest(d, all, func(p *Package) (*Summary, events.Target) { return p.Summary(), p.Target }, (*Package).completedBy)
}

// NewestSummaries is [Newest] for the selected packages in the stores of several ledgers.
func NewestSummaries(stores []Store, selects func(events.Key) bool) ([]*Summary, error) {
	d, err := NewDirectory(stores...)
	if err != nil {
		return nil, err
	}
	return d.NewestSummaries(stores, selects)
}

// NewestSummaries is like the function [NewestSummaries], for stores that may hold only a part of what d knows.
func (d *Directory) NewestSummaries(stores []Store, selects func(events.Key) bool) ([]*Summary, error) {
	var all []*Summary
	targets := map[*Summary]events.Target{}
	for _, s := range stores {
		some, err := Summaries(s, Filter{})
		if err != nil {
			return nil, err
		}
		known, err := Clusters(s)
		if err != nil {
			return nil, err
		}
		for _, p := range some {
			if i := slices.IndexFunc(known, func(c *Cluster) bool { return c.ID == p.Key.Cluster }); i >= 0 && selects(p.Key) {
				all, targets[p] = append(all, p), known[i].Target
			}
		}
	}
	return newest(d, all, func(p *Summary) (*Summary, events.Target) { return p, targets[p] }, (*Summary).completedBy), nil
}

// IsBrief reports whether a stored document is one that [Summaries], [Releases], [Clusters] or [NewDirectory] reads.
func IsBrief(key string) bool {
	return strings.HasPrefix(key, summaries) || strings.HasPrefix(key, releases) || strings.HasPrefix(key, clusters) ||
		strings.HasPrefix(key, sightings)
}

// ReplayBriefs is like [Replay], and returns the documents that [IsBrief] accepts.
func ReplayBriefs(log iter.Seq2[events.Event, error], keep func(events.Event) bool) (map[string]string, error) {
	fold, err := replay(log, keep)
	if err != nil {
		return nil, err
	}
	changes, err := fold.Changes()
	briefs := map[string]string{}
	for key, doc := range changes {
		if IsBrief(key) {
			briefs[key] = string(doc)
		}
	}
	return briefs, err
}

// candidate is one ledger's state of a package.
type candidate[T any] struct {
	state T
	*Summary
	target events.Target
}

// newest picks each package's state, and has complete add to it what the other ledgers know that saw the same operations.
func newest[T any](d *Directory, all []T, describe func(T) (*Summary, events.Target), complete func(state, peer T) T) []T {
	candidates := make([]candidate[T], len(all))
	for i, state := range all {
		summary, target := describe(state)
		candidates[i] = candidate[T]{state, summary, target}
	}
	name := func(c candidate[T]) string { return c.Key.StateNamespace + "/" + c.Key.Slug() }

	// Generations count from a package's first deploy, which every ledger dates alike.
	slices.SortStableFunc(candidates, func(a, b candidate[T]) int {
		return cmp.Or(byCause(b.Summary, a.Summary), trueLast(b.isFirstHand(), a.isFirstHand()), byClock(b.Summary, a.Summary))
	})
	life := func(c candidate[T]) (string, location) {
		return fmt.Sprint(name(c), " ", c.FirstDeployed.UnixNano()), location{c.Key.Cluster, c.target}
	}
	candidates = firstInEachCluster(d, candidates, life, func(first *candidate[T], later candidate[T]) {
		if byCause(first.Summary, later.Summary) == 0 {
			first.state = complete(first.state, later.state)
		}
	})
	slices.SortStableFunc(candidates, func(a, b candidate[T]) int { return byClock(b.Summary, a.Summary) })
	candidates = firstInEachCluster(d, candidates, func(c candidate[T]) (string, location) { return name(c), location{c.Key.Cluster, c.target} }, nil)

	slices.SortFunc(candidates, func(a, b candidate[T]) int {
		return cmp.Or(cmp.Compare(a.Key.Slug(), b.Key.Slug()), CompareKeys(a.Key, b.Key))
	})
	var states []T
	for _, c := range candidates {
		states = append(states, c.state)
	}
	return states
}

// completedBy returns the package with what its secret does not tell: the last operation, which
// only the ledger that ran it has, and the drift of objects, which only an observing daemon has.
func (p *Package) completedBy(peer *Package) *Package {
	whole := *p
	whole.Operation = cmp.Or(p.Operation, peer.Operation)
	for _, d := range peer.Drift {
		if !d.OfRelease() && p.DriftOf(d.Drift) == nil {
			whole.Drift = append(slices.Clip(whole.Drift), d)
		}
	}
	return &whole
}

// completedBy is as for a [Package].
func (s *Summary) completedBy(peer *Summary) *Summary {
	whole := *s
	whole.DriftedObjects = max(s.DriftedObjects, peer.DriftedObjects)
	whole.Drifted += whole.DriftedObjects - s.DriftedObjects
	return &whole
}

// byCause orders two states that follow one first deploy. Nothing follows a removal.
func byCause(a, b *Summary) int {
	return cmp.Or(trueLast(!a.Live, !b.Live), cmp.Compare(a.Generation, b.Generation), cmp.Compare(a.LaterOperations, b.LaterOperations), trueLast(!a.Open, !b.Open))
}

// isFirstHand is false for a removal that a ledger has only noticed, which says less than the remover's own state.
func (s *Summary) isFirstHand() bool { return s.Reason != events.ReasonRemovedOutside }

func byClock(a, b *Summary) int {
	return cmp.Or(a.Current.Compare(b.Current), a.Changed.Compare(b.Changed))
}

func trueLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// NewestReleases is to observed releases what [Newest] is to packages.
func NewestReleases(all []*Release) []*Release { return new(Directory).NewestReleases(all) }

// NewestReleases is to observed releases what [Directory.Newest] is to packages.
func (d *Directory) NewestReleases(all []*Release) []*Release {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b *Release) int { return b.Observed.Compare(a.Observed) })
	newest := firstInEachCluster(d, all, func(r *Release) (string, location) { return r.Name().String(), location{r.Key.Cluster, r.Target} }, nil)
	slices.SortFunc(newest, func(a, b *Release) int { return CompareKeys(a.Key, b.Key) })
	return newest
}

// location is a cluster as one ledger knows it.
type location struct {
	id     string
	target events.Target
}

// sameCluster lets the targets decide where they can, since they are one ledger's and an id may be that of many.
func (d *Directory) sameCluster(a, b location) bool {
	first, second := d.byID[a.id], d.byID[b.id]
	bothHaveUID := a.target.UID != "" && b.target.UID != ""
	if bothHaveUID || first == nil || second == nil || a.id == events.LocalCluster {
		return a.target.Resembles(b.target)
	}
	return first == second
}

// firstInEachCluster keeps the first of those that share a name and a cluster. It passes each later one to merge, if that is set.
func firstInEachCluster[T any](d *Directory, all []T, identify func(T) (name string, at location), merge func(first *T, later T)) (first []T) {
	type kept struct {
		at    location
		index int
	}
	seen := map[string][]kept{}
	for _, one := range all {
		name, at := identify(one)
		i := slices.IndexFunc(seen[name], func(other kept) bool { return d.sameCluster(at, other.at) })
		if i < 0 {
			seen[name] = append(seen[name], kept{at, len(first)})
			first = append(first, one)
		} else if merge != nil {
			merge(&first[seen[name][i].index], one)
		}
	}
	return first
}
