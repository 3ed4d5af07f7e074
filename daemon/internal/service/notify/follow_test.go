package notify

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/embedded"
)

// server is a NATS server with the stream.
type server struct {
	t      *testing.T
	js     jetstream.JetStream
	mirror *mirror.Mirror
}

func newServer(t *testing.T) *server {
	running, err := embedded.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(running.Stop)
	conn, err := nats.Connect(running.URL())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	s := &server{t: t}
	s.js, err = jetstream.New(conn)
	require.NoError(t, err)
	_, err = s.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: mirror.Stream, Subjects: []string{"decklog.*.*.*"}})
	require.NoError(t, err)
	s.mirror, err = mirror.Connect(mirror.Config{URL: running.URL()})
	require.NoError(t, err)
	t.Cleanup(s.mirror.Close)
	return s
}

func (s *server) publish(runs ...[]events.Event) {
	for _, e := range slices.Concat(runs...) {
		_, err := s.js.Publish(s.t.Context(), "decklog."+e.Ledger+".shop."+string(e.Type), e.Bytes())
		require.NoError(s.t, err)
	}
}

// readBy has a daemon that has just started read the stream, and returns all that its store has queued.
func (s *server) readBy(st *store) []string {
	f := follower{store: st, reader: &reader{Config: Config{NextSteps: phaseAsNextStep}}, log: slog.New(slog.DiscardHandler)}
	require.NoError(s.t, f.catchUp(s.t.Context(), s.mirror))
	return gist(queued(s.t, st))
}

func firstStart(t *testing.T) *store {
	st := newStore(t)
	require.NoError(t, st.update(cursor{Current: time.Now()}.save))
	return st
}

// expectNews runs a scenario, which must lose nothing. A message that was stored within a request's
// round trip of a start counts as new, so a busy machine may need several runs to leave out all history.
func expectNews(t *testing.T, want []string, scenario func() (told []string)) {
	var told []string
	for runs := 0; runs < 50 && !slices.Equal(want, told); runs++ {
		told = scenario()
		require.Subset(t, told, want)
	}
	assert.Equal(t, want, told)
}

func TestFirstStartSkipsHistoryAndLosesNothingThoughTheStreamIsReachedLater(t *testing.T) {
	expectNews(t, []string{"Failed 2 by runner-bot", "Failed 3 by runner-bot"}, func() []string {
		s, runner := newServer(t), newHome(t, "runner")
		s.publish(runner.deploy(fails))
		st := firstStart(t)
		s.publish(runner.deploy(fails))
		_, err := s.js.Publish(t.Context(), "decklog.runner.shop.OperationFinished", []byte("no event"))
		require.NoError(t, err)
		require.Contains(t, s.readBy(st), "Failed 2 by runner-bot")
		s.publish(runner.deploy(fails))
		return s.readBy(st)
	})
}

func TestAnotherStreamNeitherReplaysNorSkips(t *testing.T) {
	expectNews(t, []string{"Failed 1 by runner-bot", "Failed 2 by runner-bot", "Failed 3 by elsewhere-bot"}, func() []string {
		runner, elsewhere := newHome(t, "runner"), newHome(t, "elsewhere")
		st, external := firstStart(t), newServer(t)
		external.publish(elsewhere.deploy(fails), elsewhere.deploy(fails))
		team, first := newServer(t), runner.deploy(fails)
		team.publish(first)
		require.Equal(t, []string{"Failed 1 by runner-bot"}, team.readBy(st))

		external.publish(first, runner.deploy(fails), elsewhere.deploy(fails))
		return external.readBy(st)
	})
}

func TestStreamThatLostItsEndAndGrewAnotherIsReadAgain(t *testing.T) {
	s, runner, next := newServer(t), newHome(t, "runner"), newHome(t, "next")
	st := firstStart(t)
	require.Empty(t, s.readBy(st))
	s.publish(next.deploy(fails), next.deploy(succeeds))
	lost := runner.deploy(succeeds)
	require.NoError(t, st.update(func(t *txn) {
		c, _ := loadCursor(t)
		c.Position, c.Mark = uint64(len(lost)), lost[len(lost)-1].Mark()
		c.save(t)
	}))
	assert.Equal(t, []string{"Failed 1 by next-bot"}, s.readBy(st))
}
