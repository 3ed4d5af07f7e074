package mirror_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
)

const (
	patience = 30 * time.Second
	tick     = 10 * time.Millisecond
)

type stateless struct{}

func (stateless) Apply(events.Event) error            { return nil }
func (stateless) Changes() (map[string][]byte, error) { return nil, nil }

func newLedger(t *testing.T) *ledger.Ledger {
	t.Helper()
	l, err := ledger.Open(t.Context(), t.TempDir(), ledger.Projection{
		Version: "1",
		New:     func(func(string) []byte) ledger.Fold { return stateless{} },
	})
	require.NoError(t, err)
	return l
}

func draft(pkg string, kind events.Type) events.Event {
	return events.Event{Key: events.Key{Package: pkg}, Type: kind, Data: json.RawMessage("{}")}
}

func add(t *testing.T, l *ledger.Ledger, drafts ...events.Event) []events.Event {
	t.Helper()
	sealed, err := l.Append(t.Context(), func(*ledger.View) ([]events.Event, error) { return drafts, nil })
	require.NoError(t, err)
	return sealed
}

func notes(n int) []events.Event { return slices.Repeat([]events.Event{draft("shop", "Note")}, n) }

func serve(t *testing.T, dir string) *mirror.Embedded {
	t.Helper()
	server, err := mirror.StartEmbedded(dir)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return server
}

func connect(t *testing.T, l *ledger.Ledger, url string) *mirror.Mirror {
	t.Helper()
	m, err := mirror.Connect(l, url)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

// reader looks at a server as a subscriber or an operator would.
type reader struct {
	jetstream.JetStream
	t   *testing.T
	url string
}

func read(t *testing.T, server *mirror.Embedded) reader {
	t.Helper()
	conn, err := nats.Connect(server.URL(), nats.NoReconnect())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return reader{js, t, server.URL()}
}

func (r reader) stream() jetstream.Stream {
	r.t.Helper()
	stream, err := r.Stream(r.t.Context(), mirror.Stream)
	require.NoError(r.t, err)
	return stream
}

func (r reader) messages() (all []*jetstream.RawStreamMsg) {
	r.t.Helper()
	stream := r.stream()
	state := stream.CachedInfo().State
	for i := range state.Msgs {
		msg, err := stream.GetMsg(r.t.Context(), state.FirstSeq+i)
		require.NoError(r.t, err)
		all = append(all, msg)
	}
	return all
}

// requireHolds checks that the stream is exactly these events, in order and as stored.
func (r reader) requireHolds(want ...[]events.Event) {
	r.t.Helper()
	var stored, mirrored []string
	for _, e := range slices.Concat(want...) {
		stored = append(stored, string(e.Bytes()))
	}
	for _, msg := range r.messages() {
		mirrored = append(mirrored, string(msg.Data))
	}
	require.Equal(r.t, stored, mirrored)
}

func (r reader) awaitLength(n uint64) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		stream, err := r.Stream(r.t.Context(), mirror.Stream)
		return err == nil && stream.CachedInfo().State.Msgs >= n
	}, patience, tick)
}
