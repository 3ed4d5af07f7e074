package query

import (
	"context"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// WithUnrecorded returns a reader whose present state has some packages in place of what is on record for them.
// It is for those that a refresh has read and could not record. History and past times stay as they are.
func (r *Reader) WithUnrecorded(packages []*projector.Package) *Reader {
	if len(packages) == 0 {
		return r
	}
	unselected := func(p *projector.Package) bool { return !r.source.selects(p.Key) }
	return &Reader{unrecordedSource{r.source, slices.DeleteFunc(slices.Clone(packages), unselected)}, r.filter}
}

type unrecordedSource struct {
	source
	unrecorded []*projector.Package
}

func (u unrecordedSource) packages(ctx context.Context, at time.Time) ([]*projector.Package, error) {
	all, err := u.source.packages(ctx, at)
	if err != nil || !at.IsZero() {
		return all, err
	}
	clusters, err := directoryOf(ctx, u.source)
	for _, p := range u.unrecorded {
		all = put(clusters, all, p, func(p *projector.Package) events.Key { return p.Key })
	}
	return all, err
}

func (u unrecordedSource) summaries(ctx context.Context, at time.Time) ([]*projector.Summary, error) {
	all, err := u.source.summaries(ctx, at)
	if err != nil || !at.IsZero() {
		return all, err
	}
	clusters, err := directoryOf(ctx, u.source)
	for _, p := range u.unrecorded {
		all = put(clusters, all, p.Summary(), func(s *projector.Summary) events.Key { return s.Key })
	}
	return all, err
}

// put adds an item to a sorted list, in place of one for the same package.
func put[T any](clusters *projector.Directory, sorted []T, item T, keyOf func(T) events.Key) []T {
	order := func(other T) int {
		return projector.CompareKeys(identified(clusters, keyOf(other)), identified(clusters, keyOf(item)))
	}
	if i := slices.IndexFunc(sorted, func(other T) bool { return order(other) == 0 }); i >= 0 {
		sorted[i] = item
		return sorted
	}
	if i := slices.IndexFunc(sorted, func(other T) bool { return order(other) > 0 }); i >= 0 {
		return slices.Insert(sorted, i, item)
	}
	return append(sorted, item)
}

// identified returns a key that is the same for a package in every ledger.
func identified(clusters *projector.Directory, key events.Key) events.Key {
	key.Cluster = clusters.Identity(key.Cluster)
	return key
}
