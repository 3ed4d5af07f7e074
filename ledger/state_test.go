package ledger_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// version is a ledger as one version of the fold sees it.
type version struct {
	*ledger.Ledger
	// applied counts the events that its folds have been given.
	applied int
}

func openVersion(t *testing.T, l *ledger.Ledger, weight int) *version {
	t.Helper()
	v, projection := &version{}, tallyBy(weight)
	projection.New = func(get func(string) []byte) ledger.Fold { return counted{tallyBy(weight).New(get), &v.applied} }
	var err error
	v.Ledger, err = ledger.Open(t.Context(), filepath.Dir(l.Path()), projection)
	require.NoError(t, err)
	return v
}

type counted struct {
	ledger.Fold
	applied *int
}

func (f counted) Apply(e events.Event) error {
	*f.applied++
	return f.Fold.Apply(e)
}

func TestAnotherFoldDerivesItsStateOnce(t *testing.T) {
	t.Parallel()
	later := openVersion(t, filled(t, 20), 10)
	for n := 21; n <= 23; n++ {
		add(t, later.Ledger, note("shop", "more"))
		assert.Equal(t, 10*n, shopTally(t, later.Ledger))
		assert.Equal(t, n, later.applied)
	}
}

func TestFoldsThatTakeTurnsNeverSeeEachOthersState(t *testing.T) {
	t.Parallel()
	l := filled(t, 20)
	older, newer := openVersion(t, l, 2), openVersion(t, l, 10)
	n := 20
	for _, writer := range slices.Repeat([]*version{older, newer, newer}, 3) {
		add(t, writer.Ledger, note("shop", "more"))
		n++
		assert.Equal(t, 2*n, shopTally(t, older.Ledger))
		assert.Equal(t, 10*n, shopTally(t, newer.Ledger))
	}
	assert.Equal(t, []int{n, n}, []int{verified(t, older.Ledger), verified(t, newer.Ledger)})
}

func TestIndexThatAKilledProcessLeftHalfMadeIsNotTrusted(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	tamper(t, l, "meta", drop("projection"))
	tamper(t, l, "index", drop("pshop\x00"+seqKey(2)))
	assert.Len(t, collect(t, l.Events(t.Context(), ledger.Query{Package: "shop"})), 3)
}

func TestStateThatIsBehindIsNeverUsed(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	first := all(t, l)[0]
	tamper(t, l, "meta", put(stateBucket, seqKey(1)+first.Head().Hash))
	tamper(t, l, stateBucket, put("shop", "7"))
	assert.Equal(t, 3, verified(t, l))
	assert.Equal(t, 3, shopTally(t, l))
}

func TestStateThatFollowedOtherEventsIsDerivedAgain(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	tamper(t, l, "meta", put(stateBucket, seqKey(2)+events.Hash(nil)))
	assert.Equal(t, 3, shopTally(t, l))
}

func TestFileKeepsOnlyTheLastFoldsState(t *testing.T) {
	t.Parallel()
	l := filled(t, 1)
	tamper(t, l, "meta", func(meta *bolt.Bucket) error {
		_, err := meta.Tx().CreateBucket([]byte("state")) // as the first release named it
		return err
	})
	for _, weight := range []int{9, 8, 7, 6} {
		add(t, openVersion(t, l, weight).Ledger, note("shop", "more"))
	}
	var kept []string
	tamper(t, l, "meta", func(meta *bolt.Bucket) error {
		return meta.Tx().ForEach(func(name []byte, _ *bolt.Bucket) error {
			if strings.HasPrefix(string(name), "state") {
				kept = append(kept, string(name))
			}
			return nil
		})
	})
	assert.Equal(t, []string{"state/6"}, kept)
	assert.Equal(t, 5, shopTally(t, l))
}
