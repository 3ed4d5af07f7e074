package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

func TestStateOfALongLedgerFoldsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	l, publisher, r := mirrortest.SetUp(t)
	m := mirrortest.Dial(t, mirror.Config{URL: r.URL})
	projection, applied := mirrortest.Digesting()
	for _, c := range []struct{ fresh, folded int }{{5, 5}, {0, 0}, {100, 105}, {0, 0}, {2, 2}} {
		mirrortest.Append(t, l, mirrortest.Notes(c.fresh)...)
		require.NoError(t, publisher.Sync(t.Context()))
		assert.Equal(t, mirrortest.Replayed(t, m), mirrortest.Must(fleet.ReadState(t.Context(), m, projection)))
		assert.EqualValues(t, c.folded, applied.Swap(0))
	}
	mirrortest.Append(t, l, mirrortest.Notes(1)...)
	for _, e := range mirrortest.History(t, l)[104:] {
		r.Inject(l.ID(), e.Bytes())
	}
	assert.Equal(t, mirrortest.Replayed(t, m), mirrortest.Must(fleet.ReadState(t.Context(), m, projection)))
	assert.EqualValues(t, 1, applied.Swap(0), "after three repeats")
	assert.Equal(t, mirrortest.Replayed(t, m), mirrortest.Must(fleet.RebuildState(t.Context(), m, projection)))
	assert.EqualValues(t, 108, applied.Load())
}

func TestStateFoldsAgainOnlyTheLedgersThatHaveLostTheirOldestMessages(t *testing.T) {
	t.Parallel()
	_, _, r := mirrortest.SetUp(t)
	m := mirrortest.Dial(t, mirror.Config{URL: r.URL})
	projection, applied := mirrortest.Digesting()
	for range 3 {
		l := mirrortest.NewLedger(t)
		mirrortest.Append(t, l, mirrortest.Notes(5)...)
		require.NoError(t, m.Publisher(l).Sync(t.Context()))
	}
	for _, c := range []struct{ kept, folded uint64 }{{15, 15}, {13, 3}, {13, 0}, {10, 0}, {4, 4}, {4, 0}} {
		require.NoError(t, r.EventStream().Purge(t.Context(), jetstream.WithPurgeKeep(c.kept)))
		assert.Equal(t, mirrortest.Replayed(t, m), mirrortest.Must(fleet.ReadState(t.Context(), m, projection)))
		assert.EqualValues(t, c.folded, applied.Swap(0), "of the %d that are kept", c.kept)
	}
}

func TestStateIsThatOfTheStreamWhateverHappensToEither(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkRandomChanges(t, seed) })
	}
}

func checkRandomChanges(t *testing.T, seed uint64) {
	t.Parallel()
	first, publisher, r := mirrortest.SetUp(t)
	m, ctx, random := mirrortest.Dial(t, mirror.Config{URL: r.URL}), t.Context(), rand.New(rand.NewPCG(seed, 2))
	projection, _ := mirrortest.Digesting()
	mirrortest.Append(t, first, mirrortest.Notes(2+int(seed/2)*100)...) // a long ledger has a full record
	require.NoError(t, publisher.Sync(ctx))
	mirrortest.Must(fleet.ReadState(ctx, m, projection))
	ledgers := []*ledger.Ledger{first}
	changes := []func(l *ledger.Ledger){
		func(l *ledger.Ledger) { // it goes on, and fills its gaps
			mirrortest.Append(t, l, mirrortest.Notes(2)...)
			require.NoError(t, m.Publisher(l).Sync(ctx))
		},
		func(l *ledger.Ledger) { r.Inject(l.ID(), mirrortest.Append(t, l, mirrortest.Notes(2)...)[1].Bytes()) },
		func(l *ledger.Ledger) { r.Inject(l.ID(), mirrortest.History(t, l)[0].Bytes()) },
		func(l *ledger.Ledger) { r.Inject(l.ID(), []byte("junk")) },
		func(*ledger.Ledger) {
			ledgers = append(ledgers, mirrortest.NewLedger(t))
			l := ledgers[len(ledgers)-1]
			r.Inject(l.ID(), mirrortest.Append(t, l, mirrortest.Notes(1)...)[0].Bytes())
		},
		func(l *ledger.Ledger) { // a restored ledger comes before its parent's last events
			mirrortest.Append(t, l, mirrortest.Notes(1)...)
			child := mirrortest.RestoredFrom(t, l)
			ledgers = append(ledgers, child)
			r.Inject(child.ID(), mirrortest.History(t, child)[len(mirrortest.History(t, l))].Bytes())
		},
		func(*ledger.Ledger) {
			stream := r.EventStream()
			if state := stream.CachedInfo().State; seed%2 == 0 {
				require.NoError(t, stream.Purge(ctx, jetstream.WithPurgeSequence(min(state.FirstSeq+2, state.LastSeq))))
			} else {
				_ = stream.DeleteMsg(ctx, 1+random.Uint64N(state.LastSeq)) // it may have gone already
			}
		},
		func(*ledger.Ledger) {
			kv := mirrortest.Must(r.KeyValue(ctx, mirror.Bucket))
			keys := mirrortest.Must(kv.Keys(ctx))
			slices.Sort(keys)
			require.NoError(t, kv.Delete(ctx, keys[random.IntN(len(keys))]))
		},
	}
	for step := range 40 {
		change := random.IntN(len(changes))
		changes[change](ledgers[random.IntN(len(ledgers))])
		want := mirrortest.Replayed(t, m)
		var readers errgroup.Group
		for range 2 {
			readers.Go(func() error {
				got, err := fleet.ReadState(ctx, m, projection)
				if err == nil && !assert.ObjectsAreEqual(want, got) {
					err = fmt.Errorf("got %v, want %v", got, want)
				}
				return err
			})
		}
		require.NoError(t, readers.Wait(), "step %d, change %d", step, change)
	}
}
