package query

import (
	"context"
	"slices"
	"time"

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

// Drift is the kind of an entry in the log that is no operation, but a burst of recorded drift.
const Drift = outline.Drift

// Outlines returns the selected operations that started from one time to another, in causal order. A zero time is no bound.
// It reads an index, and only the events that this lacks.
func (r *Reader) Outlines(ctx context.Context, since, until time.Time) ([]*Outline, error) {
	x := newIndex(r.source)
	defer x.close()
	opts := LogOptions{Since: since, Until: until}
	if err := x.load(ctx, r.filter.Package, opts); err != nil {
		return nil, err
	}
	return slices.Clip(x.selected(opts)), nil
}
