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
func Newest(all []*Package) []*Package {
	return newest(all, func(p *Package) (*Summary, events.Target) { return p.Summary(), p.Target })
}

// NewestSummaries is [Newest] for the selected packages in the stores of several ledgers.
func NewestSummaries(stores []Store, selects func(events.Key) bool) ([]*Summary, error) {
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
	return newest(all, func(p *Summary) (*Summary, events.Target) { return p, targets[p] }), nil
}

// IsBrief reports whether a stored document is one that [Summaries], [Releases] or [Clusters] reads.
func IsBrief(key string) bool {
	return strings.HasPrefix(key, summaries) || strings.HasPrefix(key, releases) || strings.HasPrefix(key, clusters)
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

func newest[T any](all []T, describe func(T) (*Summary, events.Target)) []T {
	candidates := make([]candidate[T], len(all))
	for i, state := range all {
		summary, target := describe(state)
		candidates[i] = candidate[T]{state, summary, target}
	}
	name := func(c candidate[T]) string { return c.Key.StateNamespace + "/" + c.Key.Slug() }

	// Generations count from a package's first deploy, which every ledger dates alike.
	slices.SortStableFunc(candidates, func(a, b candidate[T]) int {
		return cmp.Or(byCause(b.Summary, a.Summary), byClock(b.Summary, a.Summary))
	})
	candidates = firstInEachCluster(candidates, func(c candidate[T]) (string, events.Target) {
		return fmt.Sprint(name(c), " ", c.FirstDeployed.UnixNano()), c.target
	})
	slices.SortStableFunc(candidates, func(a, b candidate[T]) int { return byClock(b.Summary, a.Summary) })
	candidates = firstInEachCluster(candidates, func(c candidate[T]) (string, events.Target) { return name(c), c.target })

	slices.SortFunc(candidates, func(a, b candidate[T]) int {
		return cmp.Or(cmp.Compare(a.Key.Slug(), b.Key.Slug()), CompareKeys(a.Key, b.Key))
	})
	var states []T
	for _, c := range candidates {
		states = append(states, c.state)
	}
	return states
}

// byCause orders two states that follow one first deploy. Nothing follows a removal.
func byCause(a, b *Summary) int {
	return cmp.Or(trueLast(!a.Live, !b.Live), cmp.Compare(a.Generation, b.Generation), cmp.Compare(a.LaterOperations, b.LaterOperations), trueLast(!a.Open, !b.Open))
}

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
func NewestReleases(all []*Release) []*Release {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b *Release) int { return b.Observed.Compare(a.Observed) })
	newest := firstInEachCluster(all, func(r *Release) (string, events.Target) { return r.Name().String(), r.Target })
	slices.SortFunc(newest, func(a, b *Release) int { return CompareKeys(a.Key, b.Key) })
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
