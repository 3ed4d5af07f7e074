package ledger_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// nextPair decides on two events that each say which number they expect, so
// that a stale view or a writer in between shows in the log.
func nextPair(v *ledger.View) ([]events.Event, error) {
	n := number(v.Get("shop"))
	return []events.Event{note("shop", strconv.Itoa(n+1)), note("shop", strconv.Itoa(n+2))}, nil
}

func requireWholePairs(t *testing.T, l *ledger.Ledger) {
	t.Helper()
	require.Zero(t, verified(t, l)%2, "half an append was stored")
	for _, e := range collect(t, l.Events(t.Context(), ledger.Query{})) {
		require.Equal(t, strconv.Quote(strconv.FormatUint(e.Seq, 10)), string(e.Data))
	}
}

func TestAppendChainsAndStores(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	l := open(t, dir)
	sealed := append(add(t, l, note("shop", "a"), note("blog", "b")), add(t, l, note("shop", "c"))...)

	var head events.Head
	for _, e := range sealed {
		assert.Equal(t, head, events.Head{Seq: e.Seq - 1, Hash: e.Prev})
		assert.Equal(t, l.ID(), e.Ledger)
		head = e.Head()
	}
	reopened := open(t, dir)
	assert.Equal(t, sealed, collect(t, reopened.Events(t.Context(), ledger.Query{})))
	assert.Equal(t, 2, shopTally(t, reopened))
}

func TestAppendIsAllOrNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		last events.Event
		want error
	}{
		"too large":        {note("shop", strings.Repeat("x", events.MaxSize)), events.ErrTooLarge},
		"the fold refuses": {draft("shop", "", unfoldable), strconv.ErrSyntax},
	} {
		t.Run(name, func(t *testing.T) {
			l := filled(t, 1)
			sealed, err := l.Append(t.Context(), just(note("shop", "fine"), tc.last))
			require.ErrorIs(t, err, tc.want)
			assert.Empty(t, sealed)
			assert.Equal(t, 1, verified(t, l))
			assert.Equal(t, 1, shopTally(t, l))
		})
	}
}

func TestAppendOfNothingLeavesTheFileAlone(t *testing.T) {
	t.Parallel()
	l := filled(t, 1)
	before := contents(t, l)
	assert.Empty(t, add(t, l))
	assert.Equal(t, before, contents(t, l))
}

func TestAppendOutlivesItsContext(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := l.Append(ctx, just(note("shop", "cancelled")))
	require.NoError(t, err)
	assert.Equal(t, 1, verified(t, l))
}

func TestAppendNeverOverwrites(t *testing.T) {
	t.Parallel()
	l := filled(t, 2)
	tamper(t, l, "meta", drop("head"))
	_, err := l.Append(t.Context(), just(note("shop", "again")))
	assert.ErrorIs(t, err, ledger.ErrDamaged)
}

func TestConcurrentAppends(t *testing.T) {
	t.Parallel()
	const writers, each = 12, 10
	dir := t.TempDir()
	handles := []*ledger.Ledger{open(t, dir), open(t, dir)}
	var wg sync.WaitGroup
	for i := range writers {
		wg.Go(func() {
			for range each {
				sealed, err := handles[i%2].Append(t.Context(), nextPair)
				assert.NoError(t, err)
				assert.Len(t, sealed, 2)
			}
		})
	}
	wg.Wait()
	assert.Equal(t, 2*writers*each, verified(t, handles[0]))
	requireWholePairs(t, handles[0])
}

// inOneBatch appends with every decider in a single commit, and returns their errors.
func inOneBatch(t *testing.T, l *ledger.Ledger, deciders ...ledger.Decide) []error {
	var wg sync.WaitGroup
	errs := make([]error, len(deciders))
	_, err := l.Append(t.Context(), func(*ledger.View) ([]events.Event, error) {
		for i, decide := range deciders {
			wg.Go(func() { _, errs[i] = l.Append(t.Context(), decide) })
			assert.Eventually(t, func() bool { return l.Waiting() == i+1 }, waitTimeout, time.Millisecond)
		}
		return nil, nil
	})
	wg.Wait()
	require.NoError(t, err)
	return errs
}

func TestFailureStaysWithItsOwnAppend(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	refused := errors.New("refused")
	errs := inOneBatch(t, l,
		nextPair,
		func(*ledger.View) ([]events.Event, error) { return []events.Event{note("shop", "no")}, refused },
		just(note("shop", "no"), draft("shop", "", unfoldable)),
		func(*ledger.View) ([]events.Event, error) { panic("a slip") },
		nextPair,
	)

	assert.NoError(t, errs[0])
	assert.ErrorIs(t, errs[1], refused)
	assert.ErrorIs(t, errs[2], strconv.ErrSyntax)
	assert.ErrorContains(t, errs[3], "a slip")
	assert.NotErrorIs(t, errs[3], ledger.ErrDamaged)
	assert.NoError(t, errs[4])
	assert.Equal(t, 4, verified(t, l))
	requireWholePairs(t, l)
}

func TestClockThatJumpsChangesNoOrder(t *testing.T) {
	l := open(t, t.TempDir())
	want := add(t, l, note("shop", "first"))
	// A bubble's clock starts in the year 2000.
	synctest.Test(t, func(t *testing.T) { want = append(want, add(t, l, note("shop", "second"))...) })
	want = append(want, add(t, l, note("shop", "third"))...)
	require.True(t, want[1].Time.Before(want[0].Time))

	for _, q := range []ledger.Query{{}, {Package: "shop"}} {
		for i, e := range collect(t, l.Events(t.Context(), q)) {
			assert.Equal(t, want[i].Head(), e.Head())
		}
	}
	assert.Equal(t, 3, verified(t, l))
}
