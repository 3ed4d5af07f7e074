// Package mirrortest sets up ledgers and servers for the tests of the mirror and its subpackages.
package mirrortest

import (
	"encoding/json"
	"flag"
	"iter"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/embedded"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// A test waits for a condition for Timeout, and looks at it every Tick.
const (
	Timeout = 30 * time.Second
	Tick    = 10 * time.Millisecond
)

type stateless struct{}

func (stateless) Apply(events.Event) error            { return nil }
func (stateless) Changes() (map[string][]byte, error) { return nil, nil }

var nothing = ledger.Projection{Version: "1", New: func(func(string) []byte) ledger.Fold { return stateless{} }}

// NewLedger returns an empty ledger that keeps no state.
func NewLedger(t *testing.T) *ledger.Ledger { return OpenLedger(t, t.TempDir()) }

// OpenLedger is like [NewLedger], in a given folder.
func OpenLedger(t *testing.T, dir string) *ledger.Ledger {
	t.Helper()
	l, err := ledger.Open(t.Context(), dir, nothing)
	require.NoError(t, err)
	return l
}

// RestoredFrom returns a ledger that was restored from another's current events.
func RestoredFrom(t *testing.T, parent *ledger.Ledger) *ledger.Ledger {
	t.Helper()
	dir := t.TempDir()
	_, err := ledger.Restore(t.Context(), dir, nothing, parent.Events(t.Context(), ledger.Query{}), events.Actor{}, "a test")
	require.NoError(t, err)
	return OpenLedger(t, dir)
}

// Collect returns all that a log yields, and fails the test at an error.
func Collect(t *testing.T, log iter.Seq2[events.Event, error]) (all []events.Event) {
	t.Helper()
	for e, err := range log {
		require.NoError(t, err)
		all = append(all, e)
	}
	return all
}

// History returns all of a ledger's events.
func History(t *testing.T, l *ledger.Ledger) []events.Event {
	return Collect(t, l.Events(t.Context(), ledger.Query{}))
}

// Draft returns an event with an empty payload.
func Draft(pkg string, kind events.Type) events.Event {
	return events.Event{Key: events.Key{Package: pkg}, Type: kind, Data: json.RawMessage("{}")}
}

// Append appends some events, and returns them sealed.
func Append(t *testing.T, l *ledger.Ledger, drafts ...events.Event) []events.Event {
	t.Helper()
	sealed, err := l.Append(t.Context(), func(*ledger.View) ([]events.Event, error) { return drafts, nil })
	require.NoError(t, err)
	return sealed
}

// Notes returns n drafts about the package shop.
func Notes(n int) []events.Event { return slices.Repeat([]events.Event{Draft("shop", "Note")}, n) }

// Serve runs a server on a store until the test ends.
func Serve(t *testing.T, dir string) *embedded.Server {
	t.Helper()
	server, err := embedded.Start(dir)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return server
}

// Dial connects until the test ends.
func Dial(t *testing.T, config mirror.Config) *mirror.Mirror {
	t.Helper()
	m, err := mirror.Connect(config)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

// Connect returns a ledger's publisher to a server.
func Connect(t *testing.T, l *ledger.Ledger, url string) *mirror.Publisher {
	t.Helper()
	return Dial(t, mirror.Config{URL: url}).Publisher(l)
}

// Observer looks at a server as a subscriber or an operator would.
type Observer struct {
	jetstream.JetStream
	t   *testing.T
	URL string
}

// Watch returns an observer of an embedded server.
func Watch(t *testing.T, server *embedded.Server) Observer {
	t.Helper()
	return WatchAt(t, server.URL())
}

// WatchAt returns an observer of any server.
func WatchAt(t *testing.T, url string) Observer {
	t.Helper()
	conn, err := nats.Connect(url, nats.NoReconnect())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return Observer{js, t, url}
}

// EventStream returns the stream of decklog's events.
func (r Observer) EventStream() jetstream.Stream {
	r.t.Helper()
	stream, err := r.Stream(r.t.Context(), mirror.Stream)
	require.NoError(r.t, err)
	return stream
}

// Messages returns all that the stream holds.
func (r Observer) Messages() (all []*jetstream.RawStreamMsg) {
	r.t.Helper()
	stream := r.EventStream()
	state := stream.CachedInfo().State
	for i := range state.Msgs {
		msg, err := stream.GetMsg(r.t.Context(), state.FirstSeq+i)
		require.NoError(r.t, err)
		all = append(all, msg)
	}
	return all
}

// RequireHolds checks that the stream is exactly these events, in order and as stored.
func (r Observer) RequireHolds(want ...[]events.Event) {
	r.t.Helper()
	var stored, mirrored []string
	for _, e := range slices.Concat(want...) {
		stored = append(stored, string(e.Bytes()))
	}
	for _, msg := range r.Messages() {
		mirrored = append(mirrored, string(msg.Data))
	}
	require.Equal(r.t, stored, mirrored)
}

// AwaitLength waits until the stream holds n messages.
func (r Observer) AwaitLength(n uint64) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		stream, err := r.Stream(r.t.Context(), mirror.Stream)
		return err == nil && stream.CachedInfo().State.Msgs >= n
	}, Timeout, Tick)
}

// SetUp returns a new ledger, its publisher to a new server, and an observer of that.
func SetUp(t *testing.T) (*ledger.Ledger, *mirror.Publisher, Observer) {
	t.Helper()
	l, server := NewLedger(t), Serve(t, t.TempDir())
	return l, Connect(t, l, server.URL()), Watch(t, server)
}

// Must is for steps of a set-up that only a broken machine would fail.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// FleetOf reads every ledger on the observed server.
func FleetOf(t *testing.T, r Observer) *fleet.Fleet {
	t.Helper()
	f, err := fleet.Read(t.Context(), Dial(t, mirror.Config{URL: r.URL}))
	require.NoError(t, err)
	return f
}

// Inject publishes any body on one of a ledger's subjects.
func (r Observer) Inject(ledger string, body []byte) {
	_, err := r.Publish(r.t.Context(), "decklog."+ledger+".shop.Note", body)
	require.NoError(r.t, err)
}

// Address returns a server's URL, parsed.
func Address(t *testing.T, server *embedded.Server) *url.URL {
	t.Helper()
	u, err := url.Parse(server.URL())
	require.NoError(t, err)
	return u
}

// digests folds a ledger to a digest of all its events in their order. Only a copy of that is brief.
type digests struct {
	sum     string
	applied *atomic.Int64
}

func (d *digests) Apply(e events.Event) error {
	d.applied.Add(1)
	d.sum = events.Hash(append([]byte(d.sum), e.Bytes()...))
	return nil
}

func (d *digests) Changes() (map[string][]byte, error) {
	return map[string][]byte{"sum": []byte(d.sum), "brief": []byte(d.sum)}, nil
}

// Digesting returns the projection of that fold, and the count of the events that it has been given.
func Digesting() (fleet.Projection, *atomic.Int64) {
	applied := new(atomic.Int64)
	return fleet.Projection{
		Projection: ledger.Projection{Version: "1", New: func(get func(string) []byte) ledger.Fold { return &digests{string(get("sum")), applied} }},
		Brief:      func(key string) bool { return key == "brief" },
	}, applied
}

// Replayed returns the state as the stream alone gives it.
func Replayed(t *testing.T, m *mirror.Mirror) *fleet.State {
	f := Must(fleet.Read(t.Context(), m))
	state := &fleet.State{Faults: f.Faults()}
	for _, l := range f.Leaves() {
		fold := &digests{applied: new(atomic.Int64)}
		for _, e := range Collect(t, f.Chain(l.ID)) {
			require.NoError(t, fold.Apply(e))
		}
		state.Ledgers = append(state.Ledgers, fleet.Documents{"brief": fold.sum})
	}
	return state
}

// Main runs a package's tests with short pauses between tries, and early notices. Since
// they mostly wait for servers, more of them run at once than there may be cores.
func Main(m *testing.M) {
	wait.Interval = Tick
	wait.Slow = 20 * Tick
	_ = flag.Set("test.parallel", "4") // the testing package has defined it, and the command line still overrides it
	m.Run()
}
