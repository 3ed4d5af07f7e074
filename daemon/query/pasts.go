package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// pastOf returns all that a source knows a package to have been.
func pastOf(ctx context.Context, from source, key events.Key) (*packagePast, error) {
	switch from := from.(type) {
	case unrecordedSource:
		return pastOf(ctx, from.source, key)
	case fleetSource:
		if !key.Local() || from.home == nil || from.clusters == nil {
			return from.past(ctx, key)
		}
		return pastOf(ctx, homeSource{from.home, from.filter}, key)
	}
	past := newPackagePast()
	for e, err := range from.events(ctx, ledger.Query{Package: key.Package}, false) {
		if err == nil && e.Key == key {
			err = past.add(e)
		}
		if err != nil {
			return nil, err
		}
	}
	return past, nil
}

// past folds each ledger by itself, as its home did, and joins the results.
func (f fleetSource) past(ctx context.Context, key events.Key) (*packagePast, error) {
	ledgers, err := f.read(ctx)
	if err != nil {
		return nil, err
	}
	clusters, err := f.directory(ctx)
	if err != nil {
		return nil, err
	}
	var pasts []*packagePast
	for _, l := range ledgers.Leaves() {
		byKey := map[events.Key]*packagePast{}
		for e, err := range ledgers.Chain(l.ID) {
			if err == nil && identified(clusters, e.Key) == identified(clusters, key) {
				if byKey[e.Key] == nil {
					byKey[e.Key] = newPackagePast()
					pasts = append(pasts, byKey[e.Key])
				}
				err = byKey[e.Key].add(e)
			}
			if err != nil {
				return nil, replica.BlameMirrored(l.ID, err)
			}
		}
	}
	return joinPasts(pasts), nil
}

// joinPasts puts together what several ledgers know. Generations count from a package's first deploy, which
// every ledger dates alike. The ledger that ended a generation knows it better than one that read it later.
func joinPasts(pasts []*packagePast) *packagePast {
	if len(pasts) == 1 {
		return pasts[0]
	}
	joined := newPackagePast()
	installations := map[int64]map[int]generation{}
	for _, past := range pasts {
		maps.Copy(joined.changes, past.changes)
		maps.Copy(joined.writers, past.writers)
		for _, g := range slices.Concat(past.installations...) {
			first := g.firstDeployed.UnixNano()
			if installations[first] == nil {
				installations[first] = map[int]generation{}
			}
			other, known := installations[first][g.Number]
			if !known || g.ended && (!other.ended || g.laterOperations > other.laterOperations) {
				installations[first][g.Number] = g
			}
		}
	}
	for _, first := range slices.Sorted(maps.Keys(installations)) {
		byNumber := func(a, b generation) int { return cmp.Compare(a.Number, b.Number) }
		joined.installations = append(joined.installations, slices.SortedFunc(maps.Values(installations[first]), byNumber))
	}
	return joined
}
