package mirror_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

func sized(n int) events.Event {
	e := mirrortest.Draft("shop", "Note")
	e.Data = json.RawMessage(strconv.Quote(strings.Repeat("x", n)))
	return e
}

func TestSyncPublishesStoredBytesInOrder(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	sealed := mirrortest.Append(t, l, append(mirrortest.Notes(600), sized(events.MaxSize-1000))...) // more than two batches
	require.NoError(t, m.Sync(t.Context()))
	r.RequireHolds(sealed)
}

func TestMessagesAreCloudEvents(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	e := mirrortest.Append(t, l, mirrortest.Draft("shop.eu", events.TypeStepStarted))[0]
	require.NoError(t, m.Sync(t.Context()))

	msg := r.Messages()[0]
	assert.Equal(t, "decklog."+l.ID()+".shop_eu.StepStarted", msg.Subject)
	assert.Equal(t, nats.Header{
		"Nats-Msg-Id":    {l.ID() + "/1"},
		"ce-specversion": {"1.0"},
		"ce-id":          {"1"},
		"ce-source":      {"urn:decklog:ledger:" + l.ID()},
		"ce-type":        {"dev.decklog.StepStarted"},
		"ce-subject":     {"shop.eu"},
		"ce-time":        {e.Time.Format(time.RFC3339Nano)},
		"content-type":   {"application/json"},
	}, msg.Header)
}

func TestNoNameHoldsUpTheMirror(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	sealed := mirrortest.Append(t, l, mirrortest.Draft("", "Note"), mirrortest.Draft("a b\t*>\r\n", "Note"), mirrortest.Draft("shop", "v2.Note"))
	require.NoError(t, m.Sync(t.Context()))
	r.RequireHolds(sealed)
}

func TestSyncSendsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	// A plain subscription also sees what the stream would drop as a duplicate.
	sent, err := r.Conn().SubscribeSync("decklog.>")
	require.NoError(t, err)
	require.NoError(t, r.Conn().Flush())

	first := mirrortest.Append(t, l, mirrortest.Notes(3)...)
	require.NoError(t, m.Sync(t.Context()))
	require.NoError(t, m.Sync(t.Context()))
	second := mirrortest.Append(t, l, mirrortest.Notes(1)...)
	require.NoError(t, mirrortest.Connect(t, l, r.URL).Sync(t.Context()))

	r.RequireHolds(first, second)
	n, _, err := sent.Pending()
	require.NoError(t, err)
	assert.Equal(t, 4, n)
}

func TestLedgersShareTheStream(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	other := mirrortest.NewLedger(t)
	first, theirs := mirrortest.Append(t, l, mirrortest.Notes(1)...), mirrortest.Append(t, other, mirrortest.Notes(3)...)
	require.NoError(t, m.Sync(t.Context()))
	require.NoError(t, mirrortest.Connect(t, other, r.URL).Sync(t.Context()))
	second := mirrortest.Append(t, l, mirrortest.Notes(1)...)
	require.NoError(t, m.Sync(t.Context()))
	r.RequireHolds(first, theirs, second)
}

func TestSyncMakesUpForALoss(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*testing.T, *ledger.Ledger, mirrortest.Observer) error{
		"deleted stream": func(t *testing.T, _ *ledger.Ledger, r mirrortest.Observer) error {
			return r.DeleteStream(t.Context(), mirror.Stream)
		},
		"purged stream": func(t *testing.T, _ *ledger.Ledger, r mirrortest.Observer) error {
			return r.EventStream().Purge(t.Context())
		},
		"deleted cursor": func(_ *testing.T, l *ledger.Ledger, _ mirrortest.Observer) error {
			return os.RemoveAll(filepath.Join(filepath.Dir(l.Path()), "mirror"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, m, r := mirrortest.SetUp(t)
			before := mirrortest.Append(t, l, mirrortest.Notes(3)...)
			require.NoError(t, m.Sync(t.Context()))

			require.NoError(t, lose(t, l, r))
			after := mirrortest.Append(t, l, mirrortest.Notes(1)...)
			require.NoError(t, m.Sync(t.Context()))
			r.RequireHolds(before, after)
		})
	}
}

func TestRefusedEventIsNotSkipped(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	config := jetstream.StreamConfig{Name: mirror.Stream, Subjects: []string{"decklog.>"}, MaxMsgSize: 2000}
	_, err := r.CreateStream(t.Context(), config)
	require.NoError(t, err)
	sealed := mirrortest.Append(t, l, sized(0), sized(3000), sized(0))
	require.ErrorContains(t, m.Sync(t.Context()), "exceeds maximum")
	r.AwaitLength(2)
	require.Error(t, m.Sync(t.Context()), "the stream's newest event is the ledger's, but one is missing")

	config.MaxMsgSize = -1
	_, err = r.UpdateStream(t.Context(), config)
	require.NoError(t, err)
	require.NoError(t, m.Sync(t.Context()))
	r.RequireHolds(sealed[:1], sealed[2:], sealed[1:2])
}

func TestFlushThatGetsNoFurtherGivesUp(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	_, err := r.CreateStream(t.Context(), jetstream.StreamConfig{Name: mirror.Stream, Subjects: []string{"decklog.>"}, MaxMsgSize: 2000})
	require.NoError(t, err)
	mirrortest.Append(t, l, append(mirrortest.Notes(300), sized(3000))...)
	require.ErrorContains(t, m.Sync(t.Context()), "exceeds maximum")
	assert.Less(t, lag(t, l, r), 300, "a round that fails still notes how far it came")

	ctx, cancel := context.WithTimeout(t.Context(), mirrortest.Timeout)
	defer cancel()
	require.Error(t, m.FlushUnlessStalled(ctx, 200*time.Millisecond))
	assert.NoError(t, ctx.Err())
}

func lag(t *testing.T, l *ledger.Ledger, r mirrortest.Observer) int {
	n, err := mirror.LagOf(t.Context(), l, mirror.Config{URL: r.URL})
	require.NoError(t, err)
	return int(n.Events)
}

func TestHolesAreMended(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	sealed := mirrortest.Append(t, l, mirrortest.Notes(4)...)
	assert.Equal(t, 4, lag(t, l, r))
	require.NoError(t, m.Sync(t.Context()))
	assert.Zero(t, lag(t, l, r))

	for _, lose := range []func() error{
		func() error { return r.EventStream().DeleteMsg(t.Context(), 3) },
		func() error { return r.EventStream().Purge(t.Context(), jetstream.WithPurgeSequence(3)) },
	} {
		require.NoError(t, errors.Join(lose(), m.Sync(t.Context()), m.Sync(t.Context()), m.Flush(t.Context())))
		assert.EqualValues(t, 4, r.EventStream().CachedInfo().State.Msgs)
		assert.Equal(t, sealed, mirrortest.Collect(t, mirrortest.FleetOf(t, r).Chain(l.ID())))
	}
}

func TestStreamWithALimitIsNotFought(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	_, err := r.CreateStream(t.Context(), jetstream.StreamConfig{Name: mirror.Stream, Subjects: []string{"decklog.>"}, MaxMsgs: 2})
	require.NoError(t, err)
	mirrortest.Append(t, l, mirrortest.Notes(4)...)
	require.NoError(t, errors.Join(m.Sync(t.Context()), m.Sync(t.Context())))
	assert.EqualValues(t, 4, r.EventStream().CachedInfo().State.LastSeq)
}

func TestPublisherThatDiedBeforeItsCursorSendsNothingTwice(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	first := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))
	cursors, saved := filepath.Join(filepath.Dir(l.Path()), "mirror"), t.TempDir()
	require.NoError(t, os.CopyFS(saved, os.DirFS(cursors)))
	second := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))
	require.NoError(t, errors.Join(os.RemoveAll(cursors), os.CopyFS(cursors, os.DirFS(saved))))

	sent, err := r.Conn().SubscribeSync("decklog.>")
	require.NoError(t, errors.Join(err, r.Conn().Flush()))
	third := mirrortest.Append(t, l, mirrortest.Notes(1)...)
	require.NoError(t, m.Sync(t.Context()))
	r.RequireHolds(first, second, third)
	n, _, err := sent.Pending()
	require.NoError(t, err)
	assert.Equal(t, 1, n)
}

func TestOlderCopyOfALedgerDoesNotWriteOverTheEvidence(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	first, dir := mirrortest.Append(t, l, mirrortest.Notes(2)...), t.TempDir()
	require.NoError(t, m.Sync(t.Context()))
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Dir(l.Path()))))
	second := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))

	twin := mirrortest.OpenLedger(t, dir)
	for range 4 { // shorter, as long, and longer
		require.ErrorIs(t, mirrortest.Connect(t, twin, r.URL).Flush(t.Context()), mirror.ErrDiverged)
		require.ErrorIs(t, mirrortest.Connect(t, twin, r.URL).Sync(t.Context()), mirror.ErrDiverged)
		mirrortest.Append(t, twin, mirrortest.Notes(1)...)
	}
	r.RequireHolds(first, second)
}

func TestRestoredLedgerPublishesItsParentsEvents(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))
	mirrortest.Append(t, l, mirrortest.Notes(1)...)
	restored := mirrortest.RestoredFrom(t, l)
	require.NoError(t, mirrortest.Connect(t, restored, r.URL).Sync(t.Context()))
	r.RequireHolds(mirrortest.History(t, restored))

	// That the parent goes on too is no divergence, for either.
	later := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))
	require.NoError(t, mirrortest.Connect(t, restored, r.URL).Flush(t.Context()))
	r.RequireHolds(mirrortest.History(t, restored), later)
}

func TestMarksOfAChainAreTheStreamsOwn(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	first := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))
	restored := mirrortest.RestoredFrom(t, l)
	forged, err := mirrortest.Draft("shop", "Forged").Seal(l.ID(), first[0].Head(), time.Now())
	require.NoError(t, err)
	inherited := mirrortest.History(t, restored)[2]
	for _, body := range [][]byte{inherited.Bytes(), first[0].Bytes(), forged.Bytes(), []byte("junk")} {
		_, err := r.Publish(t.Context(), "decklog."+l.ID()+".shop.Note", body)
		require.NoError(t, err)
	}

	chain, err := restored.Verify(t.Context())
	require.NoError(t, err)
	snapshot, err := mirrortest.Dial(t, mirror.Config{URL: r.URL}).Snapshot(t.Context())
	require.NoError(t, err)
	var marks []events.Mark
	for mark, err := range snapshot.WitnessOf(t.Context(), chain).Marks {
		require.NoError(t, err)
		marks = append(marks, mark)
	}
	assert.Equal(t, []events.Mark{first[0].Mark(), first[1].Mark(), first[0].Mark(), forged.Mark()}, marks)
}

func TestSnapshotLeavesOutWhatCameLater(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	_, err := mirrortest.Dial(t, mirror.Config{URL: r.URL}).Snapshot(t.Context())
	require.ErrorIs(t, err, mirror.ErrNoStream)

	first := mirrortest.Append(t, l, mirrortest.Notes(1)...)[0]
	require.NoError(t, m.Sync(t.Context()))
	snapshot, err := mirrortest.Dial(t, mirror.Config{URL: r.URL}).Snapshot(t.Context())
	require.NoError(t, err)
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))

	var marks []events.Mark
	chain, err := l.Verify(t.Context())
	require.NoError(t, err)
	for mark, err := range snapshot.WitnessOf(t.Context(), chain).Marks {
		require.NoError(t, err)
		marks = append(marks, mark)
	}
	assert.Equal(t, []events.Mark{first.Mark()}, marks)
}
