package query

import (
	"context"
	"slices"
	"time"

	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/outline"
)

// Outline sums up one operation in a few fields.
type Outline = outline.Outline

// The outcomes of an operation that has no final event.
const (
	Open        = outline.Open
	Interrupted = outline.Interrupted
	Unknown     = outline.Unknown
)

// Outlines returns the selected operations that started from one time to another, in causal order. A zero time is no bound.
func (r *Reader) Outlines(ctx context.Context, since, until time.Time) ([]*Outline, error) {
	var set outline.Set
	var page outline.Page
	for e, err := range r.source.events(ctx, ledger.Query{}, false) {
		if err != nil {
			return nil, err
		}
		page.Add(e, 0)
	}
	set.Add(&page)
	s := logSelection{LogOptions: LogOptions{Since: since, Until: until}}
	return slices.DeleteFunc(set.Outlines(), func(o *Outline) bool { return o.Kind == outline.Drift || !r.source.selects(o.Key) || !s.inTime(o.Started) }), nil
}
