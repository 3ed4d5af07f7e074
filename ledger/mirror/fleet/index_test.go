package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
	"github.com/decklog/decklog/ledger/outline"
)

// appendRemovals appends operations whose two events have a message of some size each.
func appendRemovals(t *testing.T, l *ledger.Ledger, n, size int) {
	first, message := len(mirrortest.History(t, l)), strings.Repeat("x", size)
	var drafts []events.Event
	for i := range n {
		for _, payload := range []events.Payload{
			events.OperationStarted{Kind: events.Remove, Message: message}, events.OperationFinished{Outcome: events.Failed, Message: message},
		} {
			drafts = append(drafts, mirrortest.Must(events.New(events.Key{Package: "shop"}, fmt.Sprint("op", first+i), events.Actor{}, payload)))
		}
	}
	mirrortest.Append(t, l, drafts...)
}

func indexed(t *testing.T, m *mirror.Mirror) (*fleet.Index, []*outline.Outline) {
	var set outline.Set
	index := mirrortest.Must(fleet.ReadIndex(t.Context(), m, &set))
	return index, set.Outlines()
}

// outlinedAnew returns the outlines as the stream alone gives them.
func outlinedAnew(t *testing.T, m *mirror.Mirror) []*outline.Outline {
	var set outline.Set
	require.NoError(t, fleet.EmptyIndex(m, &set).CatchUp(t.Context(), func(events.Event) {}))
	return set.Outlines()
}

func TestIndexIsThatOfTheStreamAndRewritesOnlyWhatItMust(t *testing.T) {
	t.Parallel()
	l, publisher, r := mirrortest.SetUp(t)
	m, ctx := mirrortest.Dial(t, mirror.Config{URL: r.URL}), t.Context()
	publish := func(n int) func() error {
		return func() error {
			appendRemovals(t, l, n, 400<<10) // eleven events fill a page
			return publisher.Sync(ctx)
		}
	}
	page := func(from int) string { return fmt.Sprint(outline.Version, ".page.", from) }
	bucket := func() jetstream.KeyValue { return mirrortest.Must(r.KeyValue(ctx, mirror.Bucket)) }
	writes := func() uint64 { return mirrortest.Must(r.Stream(ctx, "KV_"+mirror.Bucket)).CachedInfo().State.LastSeq }
	mirrortest.Must(r.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: mirror.Bucket}))
	for _, c := range []struct {
		name               string
		change             func() error
		operations, writes int
	}{
		{"three pages", publish(12), 12, 3},
		{"nothing new", publish(0), 12, 0},
		{"one more operation", publish(1), 13, 1},
		{"a deleted page", func() error { return bucket().Delete(ctx, page(12)) }, 13, 1},
		{"a damaged page", func() error { _, err := bucket().Put(ctx, page(1), []byte("junk")); return err }, 13, 1},
		{"the oldest messages are lost", func() error { return r.EventStream().Purge(ctx, jetstream.WithPurgeSequence(4)) }, 11, 1},
		{"and more of them", func() error { return r.EventStream().Purge(ctx, jetstream.WithPurgeSequence(6)) }, 10, 0},
		{"a start in the middle is lost", func() error { return r.EventStream().DeleteMsg(ctx, 15) }, 9, 4},
	} {
		require.NoError(t, c.change(), c.name)
		before := writes()
		_, outlines := indexed(t, m)
		assert.Len(t, outlines, c.operations, c.name)
		assert.Equal(t, outlinedAnew(t, m), outlines, c.name)
		assert.EqualValues(t, c.writes, writes()-before, c.name)
	}
}

func TestIndexReadsJustTheEventsOfFewOutlinesOrOfMany(t *testing.T) {
	t.Parallel()
	l, publisher, r := mirrortest.SetUp(t)
	appendRemovals(t, l, 600, 0)
	require.NoError(t, publisher.Sync(t.Context()))
	index, outlines := indexed(t, mirrortest.Dial(t, mirror.Config{URL: r.URL}))
	for _, end := range []int{12, 590} {
		assert.Equal(t, mirrortest.History(t, l)[20:2*end], mirrortest.Must(index.Events(t.Context(), outlines[10:end])))
	}
}
