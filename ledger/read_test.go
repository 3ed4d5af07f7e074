package ledger_test

import (
	"context"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func TestQueries(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	add(t, l,
		draft("shop", "op1", "Started"),
		draft("shop-db", "op10", "Started"),
		draft("shop", "op1", "Finished"),
		draft("shop", "", "Noticed"),
		draft("shop", "op2", "Started"),
	)
	for query, want := range map[ledger.Query][]uint64{
		{}:                                     {1, 2, 3, 4, 5},
		{After: 3}:                             {4, 5},
		{After: 5}:                             nil,
		{After: math.MaxUint64}:                nil,
		{Package: "shop"}:                      {1, 3, 4, 5},
		{Package: "shop", After: 3}:            {4, 5},
		{Package: "sho"}:                       nil,
		{Operation: "op1"}:                     {1, 3},
		{Type: "Started"}:                      {1, 2, 5},
		{Package: "shop", Type: "Started"}:     {1, 5},
		{Package: "shop-db", Operation: "op1"}: nil,
	} {
		matches := l.Events(t.Context(), query)
		assert.Equal(t, want, seqs(collect(t, matches)), "%+v", query)
		assert.Equal(t, want, seqs(collect(t, matches)), "%+v, a second time", query)
		slices.Reverse(want)
		assert.Equal(t, want, seqs(collect(t, l.Backward(t.Context(), query))), "%+v, backwards", query)
	}
}

func TestReadsCrossPages(t *testing.T) {
	t.Parallel()
	const n = 2*ledger.PageEvents + 1
	l := filled(t, n)
	add(t, l, draft("shop", "", "Rare"))

	for _, query := range []ledger.Query{{}, {Package: "shop"}} {
		got := collect(t, l.Events(t.Context(), query))
		require.Len(t, got, n+1)
		assert.IsIncreasing(t, seqs(got))
		slices.Reverse(got)
		assert.Equal(t, seqs(got), seqs(collect(t, l.Backward(t.Context(), query))))
	}
	assert.Equal(t, []uint64{n + 1}, seqs(collect(t, l.Events(t.Context(), ledger.Query{Package: "shop", Type: "Rare"}))),
		"pages without a match do not end the read")
}

func TestLargeEventsMakeShortPagesAndNoLockIsHeldBetween(t *testing.T) {
	t.Parallel()
	const n = 10
	l := filled(t, 0)
	for range n {
		add(t, l, note("shop", strings.Repeat("x", events.MaxSize-1000)))
	}
	var last uint64
	for e, err := range l.Events(t.Context(), ledger.Query{}) {
		require.NoError(t, err)
		last = e.Seq
		if last == 1 {
			add(t, l, note("shop", "only a later page can hold this"))
		}
	}
	assert.EqualValues(t, n+1, last)
}

func TestCancelEndsALongRead(t *testing.T) {
	t.Parallel()
	l := filled(t, ledger.PageEvents+1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range l.Events(ctx, ledger.Query{}) {
		cancel()
	}
	assert.ErrorIs(t, last, context.Canceled)
}

func TestReadsStopAtAMissingEvent(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	tamper(t, l, "events", drop(seqKey(2)))
	for _, all := range []iter.Seq2[events.Event, error]{l.Events(t.Context(), ledger.Query{}), l.Follow(t.Context(), ledger.Query{})} {
		var errs []error
		for _, err := range all {
			errs = append(errs, err)
		}
		require.Len(t, errs, 2)
		assert.NoError(t, errs[0])
		assert.ErrorIs(t, errs[1], ledger.ErrDamaged)
	}
}

func TestBackwardReadsOnlyWhatTheIndexNames(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	add(t, l, note("shop", ""), note("blog", ""), note("shop", ""))
	tamper(t, l, "events", drop(seqKey(2)))
	assert.Equal(t, []uint64{3, 1}, seqs(collect(t, l.Backward(t.Context(), ledger.Query{Package: "shop"}))))

	var last error
	for _, err := range l.Backward(t.Context(), ledger.Query{}) {
		last = err
	}
	assert.ErrorIs(t, last, ledger.ErrDamaged)
}

func TestFollow(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	l := open(t, dir)
	add(t, l, note("shop", "old"), note("blog", "other"))
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	next, stop := iter.Pull2(l.Follow(ctx, ledger.Query{Package: "shop"}))
	defer stop()
	expect := func(seq uint64) {
		t.Helper()
		e, err, _ := next()
		require.NoError(t, err)
		require.Equal(t, seq, e.Seq)
	}

	expect(1)
	w := startWriter(t, dir, 1)
	expect(3)
	expect(4)
	require.NoError(t, w.Wait())
	add(t, l, note("blog", "other"), note("shop", "new"))
	expect(6)

	cancel()
	_, err, more := next()
	assert.NoError(t, err)
	assert.False(t, more)
}

func TestScan(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	add(t, l, note("b/2", ""), note("b/2", ""), note("b/1", ""), note("a", ""), note("c", ""), note("b/3", ""))
	add(t, l, draft("b/3", "", forget))

	var counts []int
	require.NoError(t, l.View(t.Context(), func(v *ledger.View) error {
		for doc := range v.Scan("b/") {
			counts = append(counts, number(doc))
		}
		return nil
	}))
	assert.Equal(t, []int{1, 2}, counts)
	assert.Equal(t, 7, verified(t, l))
}
