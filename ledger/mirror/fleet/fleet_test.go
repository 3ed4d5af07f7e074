package fleet_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

func TestFleetHasEachEventOnceAndReportsWhatIsAmiss(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	require.NoError(t, m.Sync(t.Context()))
	e := mirrortest.Append(t, l, mirrortest.Notes(7)...)
	for _, i := range []int{3, 0, 0, 2, 6, 3} {
		r.Inject(l.ID(), e[i].Bytes())
	}
	r.Inject(l.ID(), bytes.Replace(e[2].Bytes(), []byte("shop"), []byte("blog"), 1))
	r.Inject(l.ID(), []byte("junk"))
	r.Inject("another", e[1].Bytes())

	f := mirrortest.FleetOf(t, r)
	assert.Equal(t, []events.Event{e[0], e[2], e[3], e[6]}, mirrortest.Collect(t, f.Events()))
	assert.Equal(t, []string{
		"the stream lacks event 2 of ledger " + l.ID(),
		"the stream lacks events 5 to 6 of ledger " + l.ID(),
		"the stream has two versions of event 3 of ledger " + l.ID() + "; the first is used",
		"2 of the stream's messages hold no event",
	}, f.Faults())
}

func TestChainRunsThroughALedgersAncestors(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	child := mirrortest.RestoredFrom(t, l)
	mirrortest.Append(t, l, mirrortest.Notes(3)...)
	mirrortest.Append(t, child, mirrortest.Notes(1)...)
	grandchild := mirrortest.RestoredFrom(t, child)
	require.NoError(t, m.Sync(t.Context()))
	require.NoError(t, mirrortest.Connect(t, grandchild, r.URL).Sync(t.Context()))

	f := mirrortest.FleetOf(t, r)
	assert.Empty(t, f.Faults())
	var leaves []string
	for _, leaf := range f.Leaves() {
		leaves = append(leaves, leaf.ID)
	}
	assert.Equal(t, []string{l.ID(), grandchild.ID()}, leaves)
	assert.Len(t, mirrortest.Collect(t, f.Events()), 8)

	lineage, err := fleet.ReadLineage(t.Context(), mirrortest.Dial(t, mirror.Config{URL: r.URL}), grandchild.ID())
	require.NoError(t, err)
	assert.Equal(t, mirrortest.History(t, grandchild), mirrortest.Collect(t, lineage.Chain(grandchild.ID())))
}

func TestForgedParentsMakeNoLoop(t *testing.T) {
	t.Parallel()
	_, m, r := mirrortest.SetUp(t)
	require.NoError(t, m.Sync(t.Context()))
	for id, parent := range map[string]string{"a": "b", "b": "a"} {
		r.Inject(id, fmt.Appendf(nil, `{"seq":2,"ledger":%q,"type":"LedgerRestored","data":{"parent":{"ledger":%q,"head":{"seq":1}}}}`, id, parent))
	}
	lineage, err := fleet.ReadLineage(t.Context(), mirrortest.Dial(t, mirror.Config{URL: r.URL}), "a")
	require.NoError(t, err)
	assert.Len(t, mirrortest.Collect(t, lineage.Chain("a")), 1)
}

func TestFollowOutlastsAWipe(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), mirrortest.Timeout)
	defer cancel()
	next, stop := iter.Pull(mirrortest.FleetOf(t, r).Follow(ctx, mirrortest.Dial(t, mirror.Config{URL: r.URL}), slog.New(slog.DiscardHandler)))
	defer stop()

	for range 2 {
		want := mirrortest.Append(t, l, mirrortest.Notes(1)...)[0]
		require.NoError(t, m.Sync(t.Context()))
		got, _ := next()
		assert.Equal(t, want, got)
		require.NoError(t, r.DeleteStream(t.Context(), mirror.Stream))
	}
}
