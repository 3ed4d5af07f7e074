package mirror_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

type streamConfig = jetstream.StreamConfig

// createStream makes the stream as its operator would.
func createStream(t *testing.T, r mirrortest.Observer, config streamConfig) {
	t.Helper()
	config.Name = mirror.Stream
	if config.Subjects == nil {
		config.Subjects = []string{"decklog.*.*.*"}
	}
	_, err := r.CreateStream(t.Context(), config)
	require.NoError(t, err)
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), mirrortest.Timeout)
	t.Cleanup(cancel)
	return ctx
}

func TestFlushFailsOnAStreamThatDoesNotKeepTheEvents(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]streamConfig{
		"retention is interest":                          {Retention: jetstream.InterestPolicy},
		"retention is workqueue":                         {Retention: jetstream.WorkQueuePolicy},
		"no_ack is set":                                  {NoAck: true},
		"holds 3 of the 10 events: max_msgs is 3":        {MaxMsgs: 3},
		"holds 1 of the 10 events: max_msgs_per_subject": {MaxMsgsPerSubject: 1},
		"of the 10 events: max_bytes is 2000":            {MaxBytes: 2000},
		"holds 0 of the 10 events: subject_transform":    {SubjectTransform: &jetstream.SubjectTransformConfig{Source: "decklog.>", Destination: "audit.>"}},
	} {
		t.Run(want, func(t *testing.T) {
			l, m, r := mirrortest.SetUp(t)
			createStream(t, r, config)
			mirrortest.Append(t, l, mirrortest.Notes(10)...)
			ctx := bounded(t)
			for range 2 {
				require.ErrorContains(t, m.Flush(ctx), want)
			}
			assert.NoError(t, ctx.Err(), "to try again would not help")
		})
	}
}

func TestEventThatTheStreamRefusesIsNamed(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]streamConfig{
		"event 4 .*maximum messages exceeded":    {MaxMsgs: 3, Discard: jetstream.DiscardNew},
		"event 2 .*maximum messages per subject": {MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true},
		"event . .*maximum bytes exceeded":       {MaxBytes: 2000, Discard: jetstream.DiscardNew},
		"event 1 .*size exceeds maximum":         {MaxMsgSize: 100},
		"event 1 .*subjects":                     {Subjects: []string{"decklog.*"}},
	} {
		t.Run(want, func(t *testing.T) {
			l, m, r := mirrortest.SetUp(t)
			createStream(t, r, config)
			mirrortest.Append(t, l, mirrortest.Notes(10)...)
			assert.Regexp(t, want, m.Sync(t.Context()))
		})
	}
}

func TestSealedStreamIsFlushedOnlyIfItHasEverything(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, m.Sync(t.Context()))
	config := r.EventStream().CachedInfo().Config
	config.Sealed = true
	mirrortest.Must(r.UpdateStream(t.Context(), config))
	require.NoError(t, m.Flush(bounded(t)))

	mirrortest.Append(t, l, mirrortest.Notes(1)...)
	assert.Regexp(t, "event 3 .*sealed", m.Sync(t.Context()))
}

func TestAcknowledgementOfAnotherStreamDoesNotCount(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	createStream(t, r, streamConfig{Subjects: []string{"other"}})
	mirrortest.Must(r.CreateStream(t.Context(), streamConfig{Name: "ALL", Subjects: []string{"decklog.>"}}))
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.ErrorContains(t, m.Flush(bounded(t)), "went to the stream ALL")
	assert.Equal(t, 2, lag(t, l, r))
}

func TestFlushSendsAgainWhatWasTakenForADuplicate(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	createStream(t, r, streamConfig{})
	mirrortest.Must(r.Publish(t.Context(), "decklog.x.y.z", nil, jetstream.WithMsgID(l.ID()+"/2")))
	sealed := mirrortest.Append(t, l, mirrortest.Notes(3)...)
	require.NoError(t, m.Flush(bounded(t)))
	assert.Equal(t, sealed, mirrortest.Collect(t, mirrortest.FleetOf(t, r).Chain(l.ID())))
}

func TestExpiredEventsAreNotSentAgainUnasked(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	createStream(t, r, streamConfig{MaxAge: 100 * time.Millisecond})
	mirrortest.Append(t, l, mirrortest.Notes(4)...)
	require.NoError(t, m.Sync(t.Context()))
	require.Eventually(t, func() bool { return r.EventStream().CachedInfo().State.Msgs == 0 }, mirrortest.Timeout, mirrortest.Tick)
	require.NoError(t, m.Sync(t.Context()))
	assert.EqualValues(t, 4, r.EventStream().CachedInfo().State.LastSeq)
}

func TestHoleIsMendedInAStreamWhoseLimitDropsNothing(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	createStream(t, r, streamConfig{MaxBytes: 1 << 20, Discard: jetstream.DiscardNew})
	sealed := mirrortest.Append(t, l, mirrortest.Notes(4)...)
	require.NoError(t, m.Sync(t.Context()))
	require.NoError(t, r.EventStream().DeleteMsg(t.Context(), 2))
	require.NoError(t, m.Sync(t.Context()))
	assert.Equal(t, sealed, mirrortest.Collect(t, mirrortest.FleetOf(t, r).Chain(l.ID())))
}

func TestRunWarnsOfALimit(t *testing.T) {
	t.Parallel()
	l, m, r := mirrortest.SetUp(t)
	createStream(t, r, streamConfig{MaxAge: time.Hour, Storage: jetstream.MemoryStorage})
	mirrortest.Append(t, l, mirrortest.Notes(1)...)
	assert.Regexp(t, "WARN.*max_age is 1h0m0s, storage is memory", run(t, m).next(t))
}

func TestReadingKeepsWithinTheServersLimits(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		server server.JSLimitOpts
		stream streamConfig
	}{
		"max_request_batch 1000": {server: server.JSLimitOpts{MaxRequestBatch: 1000}},
		"max_request_batch 1":    {server: server.JSLimitOpts{MaxRequestBatch: 1}},
		"max_ack_pending":        {server: server.JSLimitOpts{MaxAckPending: 2}, stream: streamConfig{ConsumerLimits: jetstream.StreamConsumerLimits{MaxAckPending: 1}}},
		"inactive_threshold":     {stream: streamConfig{ConsumerLimits: jetstream.StreamConsumerLimits{InactiveThreshold: 5 * time.Second}}},
		"max_consumers":          {stream: streamConfig{MaxConsumers: 1, ConsumerLimits: jetstream.StreamConsumerLimits{InactiveThreshold: 3 * time.Second}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := external(t, &server.Options{JetStreamLimits: tc.server}).ClientURL()
			createStream(t, mirrortest.WatchAt(t, url), tc.stream)
			l, m := mirrortest.NewLedger(t), mirrortest.Dial(t, mirror.Config{URL: url})
			// The large events make more than one request may bring.
			sealed := mirrortest.Append(t, l, slices.Concat(mirrortest.Notes(1100), slices.Repeat(append(mirrortest.Notes(1), sized(500_000)), 10))...)
			require.NoError(t, m.Publisher(l).Sync(t.Context()))
			for range 2 {
				f, err := fleet.Read(t.Context(), m)
				require.NoError(t, err)
				assert.True(t, assert.ObjectsAreEqual(sealed, mirrortest.Collect(t, f.Chain(l.ID()))))
			}
		})
	}
}
