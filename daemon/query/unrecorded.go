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
	unselected := func(p *projector.Package) bool { return !r.source.selects(p.Key) }
	return &Reader{unrecordedSource{r.source, slices.DeleteFunc(slices.Clone(packages), unselected)}, r.filter}
}

type unrecordedSource struct {
	source
	unrecorded []*projector.Package
}

func (u unrecordedSource) packages(ctx context.Context, at time.Time) ([]*projector.Package, error) {
	all, err := u.source.packages(ctx, at)
	if at.IsZero() {
		for _, p := range u.unrecorded {
			all = put(all, p, func(p *projector.Package) events.Key { return p.Key })
		}
	}
	return all, err
}

func (u unrecordedSource) summaries(ctx context.Context, at time.Time) ([]*projector.Summary, error) {
	all, err := u.source.summaries(ctx, at)
	if at.IsZero() {
		for _, p := range u.unrecorded {
			all = put(all, p.Summary(), func(s *projector.Summary) events.Key { return s.Key })
		}
	}
	return all, err
}

// put adds an item to a list that is sorted by key, in place of one with the same key.
func put[T any](sorted []T, item T, keyOf func(T) events.Key) []T {
	i, found := slices.BinarySearchFunc(sorted, item, func(a, b T) int { return projector.CompareKeys(keyOf(a), keyOf(b)) })
	if found {
		sorted[i] = item
		return sorted
	}
	return slices.Insert(sorted, i, item)
}
