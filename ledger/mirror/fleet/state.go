package fleet

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// Projection says how each ledger of a stream is folded.
type Projection struct {
	ledger.Projection
	// Brief selects the documents that a [State] has. The others are read only to go on folding.
	Brief func(key string) bool
}

// State is the fold of each ledger in a stream.
type State struct {
	// Ledgers has the documents of those that no other has taken over at their very end, the one that wrote last at the end.
	Ledgers []Documents
	// Faults is as [Fleet.Faults].
	Faults []string
}

// Documents is what a fold has made of one ledger.
type Documents map[string]string

// Get returns a document, or nil.
func (d Documents) Get(key string) []byte {
	if doc, found := d[key]; found {
		return []byte(doc)
	}
	return nil
}

// Scan yields the documents whose keys have a prefix, in order.
func (d Documents) Scan(prefix string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, key := range slices.Sorted(maps.Keys(d)) {
			if strings.HasPrefix(key, prefix) && !yield([]byte(d[key])) {
				return
			}
		}
	}
}

// ReadState returns the present state. It starts from what [mirror.Bucket] holds, reads only the messages that have
// come since, and stores the result there. Without the use of the bucket it gives the same answer, from the whole stream.
func ReadState(ctx context.Context, m *mirror.Mirror, p Projection) (*State, error) {
	start := time.Now()
	u := &update{cache: cache{mirror: m}, projection: p}
	state, err := u.run(ctx)
	if err == nil && u.bucketErr != nil && time.Since(start) > wait.Slow {
		wait.Notify(ctx, "warning: this would be quick if the state could be kept in the bucket "+mirror.Bucket+": "+u.bucketErr.Error())
	}
	return state, err
}

// RebuildState is like [ReadState], but replaces what the bucket holds, the index too, and fails if it cannot.
func RebuildState(ctx context.Context, m *mirror.Mirror, p Projection) (*State, error) {
	return updateBucket(ctx, cache{mirror: m, rebuild: true}, p)
}

// updateBucket brings the state and the index up to date, and fails if it cannot store them.
func updateBucket(ctx context.Context, c cache, p Projection) (*State, error) {
	folds, index := &update{cache: c, projection: p}, &indexUpdate{cache: c}
	state, err := folds.run(ctx)
	if err == nil && folds.bucketErr == nil {
		err = index.run(ctx)
	}
	if bucketErr := cmp.Or(folds.bucketErr, index.bucketErr); err == nil && bucketErr != nil {
		err = fmt.Errorf("NATS at %s: %w", c.mirror.Server(), bucketErr)
	}
	return state, err
}

// keepInterval is how far behind [KeepState] lets the bucket fall.
const keepInterval = time.Minute

// KeepState keeps the bucket close to the stream until ctx ends, for readers that may not write to it.
func KeepState(ctx context.Context, m *mirror.Mirror, p Projection, log *slog.Logger) {
	var kept uint64
	var logged string
	for ; ctx.Err() == nil; wait.Pause(ctx, keepInterval) {
		stream, err := m.Snapshot(ctx)
		if err != nil || stream.End() == kept {
			continue // the publisher logs a stream that is out of reach
		}
		switch _, err = updateBucket(ctx, cache{mirror: m}, p); {
		case err == nil:
			kept = stream.End()
			logged = ""
		case ctx.Err() == nil && err.Error() != logged:
			logged = err.Error()
			log.Warn("the fleet's state is not kept", "bucket", mirror.Bucket, "error", err)
		}
	}
}

func newState(records map[string]*record, invalid int) *State {
	all := slices.SortedFunc(maps.Values(records), func(a, b *record) int {
		return cmp.Or(a.Ledger.Written.Compare(b.Ledger.Written), cmp.Compare(a.Ledger.ID, b.Ledger.ID))
	})
	var outlines []outline
	continued := map[events.Mark]bool{}
	for _, r := range all {
		outlines = append(outlines, r.Ledger)
		continued[r.Ledger.Parent] = true
	}
	state := &State{Faults: faultsOf(outlines, invalid)}
	for _, r := range all {
		if !continued[r.Ledger.Last] {
			state.Ledgers = append(state.Ledgers, r.Documents)
		}
	}
	return state
}
