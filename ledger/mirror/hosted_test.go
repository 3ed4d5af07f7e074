package mirror_test

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

// requireServes checks all that is done with a mirror: publishing, reading a ledger back, and keeping the fleet's state.
func requireServes(t *testing.T, config mirror.Config) {
	t.Helper()
	l, m := mirrortest.NewLedger(t), mirrortest.Dial(t, config)
	projection, applied := mirrortest.Digesting()
	for range 2 {
		mirrortest.Append(t, l, mirrortest.Notes(3)...)
		require.NoError(t, m.Publisher(l).Sync(t.Context()))
		require.NoError(t, m.Publisher(l).Flush(bounded(t)))
		_, err := fleet.RebuildState(t.Context(), m, projection)
		require.NoError(t, err)
	}
	applied.Store(0)
	assert.Equal(t, mirrortest.Replayed(t, m), mirrortest.Must(fleet.ReadState(t.Context(), m, projection)))
	assert.Zero(t, applied.Load(), "the bucket has the state")
	assert.Equal(t, mirrortest.History(t, l), mirrortest.Collect(t, mirrortest.Must(fleet.Read(t.Context(), m)).Chain(l.ID())))
	assert.Zero(t, mirrortest.Must(mirror.LagOf(t.Context(), l, config)).Events)
}

// leafOfHub starts a server of the domain "hub" and a leaf node of the domain "edge". It returns once the leaf reaches the hub's JetStream.
func leafOfHub(t *testing.T) (leafURL, hubURL string) {
	hub := external(t, &server.Options{ServerName: "hub", JetStreamDomain: "hub", LeafNode: server.LeafNodeOpts{Host: "127.0.0.1", Port: server.RANDOM_PORT}})
	address := fmt.Sprint("nats://127.0.0.1:", mirrortest.Must(hub.Varz(nil)).LeafNode.Port)
	leaf := external(t, &server.Options{
		ServerName: "edge", JetStreamDomain: "edge", LeafNode: server.LeafNodeOpts{Remotes: []*server.RemoteLeafOpts{{URLs: server.RoutesFromStr(address)}}},
	})
	m := mirrortest.Dial(t, mirror.Config{URL: leaf.ClientURL(), Domain: "hub"})
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := m.Snapshot(t.Context())
		assert.ErrorIs(c, err, mirror.ErrNoStream)
	}, mirrortest.Timeout, mirrortest.Tick)
	return leaf.ClientURL(), hub.ClientURL()
}

func TestDomainBehindALeafNode(t *testing.T) {
	t.Parallel()
	leaf, hub := leafOfHub(t)
	requireServes(t, mirror.Config{URL: leaf, Domain: "hub"})
	assert.Len(t, mirrortest.WatchAt(t, hub).Messages(), 6)
	assert.Zero(t, mirrortest.Must(mirrortest.WatchAt(t, leaf).AccountInfo(t.Context())).Streams)

	_, err := mirrortest.Dial(t, mirror.Config{URL: leaf, Domain: "misspelt"}).Snapshot(t.Context())
	assert.Regexp(t, "domain misspelt.*--nats-domain", err)
}

func TestAcknowledgementOfAnotherDomainDoesNotCount(t *testing.T) {
	t.Parallel()
	leaf, hub := leafOfHub(t)
	createStream(t, mirrortest.WatchAt(t, leaf), streamConfig{})
	createStream(t, mirrortest.WatchAt(t, hub), streamConfig{Subjects: []string{"other"}})
	l, config := mirrortest.NewLedger(t), mirror.Config{URL: leaf, Domain: "hub"}
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.ErrorContains(t, mirrortest.Dial(t, config).Publisher(l).Flush(bounded(t)), `in the domain "edge"`)
	assert.EqualValues(t, 2, mirrortest.Must(mirror.LagOf(t.Context(), l, config)).Events)
}

func TestServerThatWantsTLSFirst(t *testing.T) {
	t.Parallel()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	url := external(t, &server.Options{
		TLSHandshakeFirst: true, TLSTimeout: mirrortest.Timeout.Seconds(),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{mirrortest.Must(tls.X509KeyPair(chain, key))}},
	}).ClientURL()
	config := mirror.Config{URL: url, CA: saved(t, chain), TLSFirst: true}
	requireServes(t, config)
	requireNeeded(t, config, mirror.Config{URL: url, CA: config.CA}, "--nats-tls-first")
}

// requiringMaxBytes starts a server whose account takes no stream without a limit.
func requiringMaxBytes(t *testing.T) (url string) {
	opts, err := server.ProcessConfigFile(saved(t, []byte(`
		accounts: {team: {users: [{user: ci, password: ci}], jetstream: {max_file: 4M, max_bytes_required: true}}}
		no_auth_user: ci`)))
	require.NoError(t, err)
	return external(t, opts).ClientURL()
}

func TestAccountThatRequiresMaxBytes(t *testing.T) {
	t.Parallel()
	url := requiringMaxBytes(t)
	ctx := bounded(t)
	require.ErrorContains(t, mirrortest.Connect(t, mirrortest.NewLedger(t), url).Flush(ctx), "--nats-max-bytes")
	require.NoError(t, ctx.Err(), "to try again would not help")
	requireServes(t, mirror.Config{URL: url, MaxBytes: 1 << 20})
}

func TestFullStreamKeepsItsHistoryAndCatchesUpOnceItHasRoom(t *testing.T) {
	t.Parallel()
	url := requiringMaxBytes(t)
	l, r := mirrortest.NewLedger(t), mirrortest.WatchAt(t, url)
	publisher := mirrortest.Dial(t, mirror.Config{URL: url, MaxBytes: 1 << 20}).Publisher(l)
	sealed := mirrortest.Append(t, l, slices.Repeat([]events.Event{sized(400_000)}, 3)...)
	assert.Regexp(t, "event 3 .*maximum bytes exceeded", publisher.Sync(t.Context()))
	r.RequireHolds(sealed[:2])

	config := r.EventStream().CachedInfo().Config
	config.MaxBytes *= 2
	mirrortest.Must(r.UpdateStream(t.Context(), config))
	require.NoError(t, publisher.Sync(t.Context()))
	r.RequireHolds(sealed)
}

func TestFullBucketChangesNoAnswer(t *testing.T) {
	t.Parallel()
	l, publisher, r := mirrortest.SetUp(t)
	mirrortest.Must(r.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: mirror.Bucket, MaxBytes: 1000}))
	m := mirrortest.Dial(t, mirror.Config{URL: r.URL})
	projection, _ := mirrortest.Digesting()
	for range 4 {
		mirrortest.Append(t, l, mirrortest.Notes(1)...)
		require.NoError(t, publisher.Sync(t.Context()))
		assert.Equal(t, mirrortest.Replayed(t, m), mirrortest.Must(fleet.ReadState(t.Context(), m, projection)))
	}
	_, err := fleet.RebuildState(t.Context(), m, projection)
	assert.ErrorContains(t, err, "maximum bytes")
}

func TestCommandThatPublishesHearsThatTheStreamDropsOldEvents(t *testing.T) {
	t.Parallel()
	l, _, r := mirrortest.SetUp(t)
	createStream(t, r, streamConfig{MaxBytes: 1 << 20})
	mirrortest.Append(t, l, mirrortest.Notes(1)...)
	finish := mirror.PublishInBackground(l, mirror.Config{URL: r.URL}, "", slog.New(slog.DiscardHandler))
	r.AwaitLength(1)
	var notices []string
	require.NoError(t, finish(mirror.WithNotice(bounded(t), func(text string) { notices = append(notices, text) })))
	assert.Regexp(t, "can lose events: max_bytes", notices)
}
