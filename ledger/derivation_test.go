package ledger_test

import (
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func repaired(t *testing.T, l *ledger.Ledger) bool {
	t.Helper()
	did, err := l.Repair(t.Context())
	require.NoError(t, err)
	return did
}

func TestRepairMendsOnlyWhatIsDerived(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	for bucket, damage := range map[string]edit{"index": drop("pshop\x00" + seqKey(2)), stateBucket: put("blog", "1"), "meta": drop("projection")} {
		tamper(t, l, bucket, damage)
		assert.True(t, repaired(t, l), bucket)
		assert.False(t, repaired(t, l), bucket)
		assert.Equal(t, 3, shopTally(t, l))
	}

	tamper(t, l, stateBucket, drop("shop"))
	tamper(t, l, "events", replace(2, "sound", "forged"))
	before := contents(t, l)
	_, err := l.Repair(t.Context())
	require.ErrorContains(t, err, "event 2 was changed")
	assert.Equal(t, before, contents(t, l))
}

func TestNewIndexSpansCommitsAndTakesTheOldOnesPages(t *testing.T) {
	t.Parallel()
	const n = ledger.IndexBatch/3 + 1
	l := filled(t, 0)
	for range n / ledger.PageEvents {
		add(t, l, slices.Repeat([]events.Event{note("shop", "sound")}, ledger.PageEvents)...)
	}
	add(t, l, slices.Repeat([]events.Event{note("shop", "sound")}, n%ledger.PageEvents)...)
	tamper(t, l, "index", drop("pshop\x00"+seqKey(2)))
	require.True(t, repaired(t, l))
	assert.Equal(t, n, verified(t, l))

	tamper(t, l, "index", func(index *bolt.Bucket) error {
		assert.Less(t, index.Tx().DB().Stats().FreePageN, index.Stats().LeafPageN/10)
		return nil
	})
}

// hooked is a staged tally that shows each event to a function first.
type hooked struct {
	ledger.Fold
	hook func(events.Event)
}

func (f hooked) Stage(e events.Event) func() error {
	return func() error {
		f.hook(e)
		return f.Apply(e)
	}
}

func reopenWith(t *testing.T, l *ledger.Ledger, hook func(events.Event)) *ledger.Ledger {
	t.Helper()
	projection := tallyBy(1)
	projection.New = func(get func(string) []byte) ledger.Fold { return hooked{tallyBy(1).New(get), hook} }
	l, err := ledger.Open(t.Context(), filepath.Dir(l.Path()), projection)
	require.NoError(t, err)
	return l
}

func TestStagedEventsAreAppliedInOrder(t *testing.T) {
	t.Parallel()
	const n = 4*ledger.PageEvents + 1
	var order []uint64
	verified(t, reopenWith(t, filled(t, n), func(e events.Event) { order = append(order, e.Seq) }))
	assert.Len(t, order, n)
	assert.IsIncreasing(t, order)
}

func TestPanicInABackgroundFoldIsABugAndNoDamage(t *testing.T) {
	t.Parallel()
	_, err := reopenWith(t, filled(t, 1), func(events.Event) { panic("oops") }).Verify(t.Context())
	require.ErrorContains(t, err, "a bug in decklog")
	assert.NotErrorIs(t, err, ledger.ErrDamaged)
}

func TestRepairTakesInWhatIsAppendedMeanwhile(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	tamper(t, l, stateBucket, put("shop", "70"))
	var appending sync.WaitGroup
	assert.True(t, repaired(t, reopenWith(t, l, func(e events.Event) {
		if e.Seq <= 3 {
			appending.Go(func() {
				_, err := l.Append(t.Context(), just(note("shop", "meanwhile")))
				assert.NoError(t, err)
			})
		}
	})))
	appending.Wait()
	assert.Equal(t, 6, verified(t, l))
	assert.Equal(t, 6, shopTally(t, l))
}
