package e2e

import (
	"os"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/embedded"
)

// ownNATS is a server that only one test's machines publish to.
type ownNATS struct {
	t      *testing.T
	dir    string
	server *embedded.Server
}

// newFleet starts a parallel test that has a stream to itself.
func newFleet(t *testing.T) (*env, *ownNATS) {
	t.Parallel()
	n := &ownNATS{t: t, dir: t.TempDir()}
	n.start()
	t.Cleanup(func() { n.server.Stop() })
	return envWith(t, plain, n.server.URL()), n
}

func (n *ownNATS) start() {
	var err error
	n.server, err = embedded.Start(n.dir)
	require.NoError(n.t, err)
}

func (n *ownNATS) client() jetstream.JetStream {
	conn, err := nats.Connect(n.server.URL())
	require.NoError(n.t, err)
	n.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(n.t, err)
	return js
}

func (n *ownNATS) stream() jetstream.Stream {
	stream, err := n.client().Stream(n.t.Context(), mirror.Stream)
	require.NoError(n.t, err)
	return stream
}

// deleteHome deletes the home, as the end of a CI job does.
func (e *env) deleteHome() {
	// Only the cluster can vouch for an empty ledger, and a proxy is gone by the time that it is verified.
	e.Cleanup(func() { e.pointAt(e.cluster) })
	e.awaitNoDaemon()
	require.NoError(e, os.RemoveAll(e.home))
}

// export returns the events of the home's ledger or, with --fleet, of the stream.
func (e *env) export(args ...string) string {
	if !slices.Contains(args, "--fleet") {
		args = append(args, "--local")
	}
	return e.ok(append([]string{"history", "-o", "jsonl"}, args...)...).stdout
}

func TestMirrorCatchesUpAfterAWipeAndAnOutage(t *testing.T) {
	e, n := newFleet(t)
	service := e.daemon()
	e.ok("deploy", e.shop(config("one", "1")))
	mirrored := func() bool { return e.try("history", "--fleet", "-o", "jsonl").stdout == e.export() }
	require.True(t, mirrored(), "the command flushed before it exited")

	require.NoError(t, n.client().DeleteStream(t.Context(), mirror.Stream))
	e.await("the stream to be refilled", mirrored)

	before := len(e.history())
	n.server.Stop()
	assert.Contains(t, e.ok("deploy", e.shop(config("one", "2"))).stderr, "not mirrored yet")
	assert.EqualValues(t, len(e.history())-before, e.status().Mirror.Events)
	assert.Contains(t, e.exits(1, "ledger", "flush", "--timeout", "300ms").stderr, "not every event is mirrored")
	assert.Contains(t, e.ok("ledger", "verify").stdout, "could not be asked")
	service.awaitSaying("the mirror is behind")

	n.start()
	require.Equal(t, e.nats, n.server.URL(), "the port was taken meanwhile")
	e.await("the daemon to catch up", func() bool { return mirrored() && e.status().Mirror.Events == 0 })
	assert.Contains(t, e.ok("status", "shop").stdout, "up to date")
}

func TestFlushFillsAGapThatReadersReport(t *testing.T) {
	e, n := newFleet(t)
	e.withoutDaemon().ok("deploy", e.shop(config("one", "1")))
	require.NoError(t, n.stream().DeleteMsg(t.Context(), 3))
	assert.Contains(t, e.ok("list", "--fleet").stderr, "the stream lacks event 3 of ledger")
	assert.Contains(t, e.exits(4, "ledger", "verify", "--fleet").stderr, "event 3 is missing")
	assert.Contains(t, e.otherMachine().exits(4, "ledger", "restore").stderr, "--through")

	e.ok("ledger", "flush")
	assert.Empty(t, e.ok("list", "--fleet").stderr)
	e.ok("ledger", "verify", "--fleet")
}

func TestTwoHomesAlternateAndTheFleetAnswersForBoth(t *testing.T) {
	first, _ := newFleet(t)
	second, auditor := first.otherMachine(), first.otherMachine()
	auditor.kubeconfig += ".absent"
	assert.Contains(t, auditor.exits(2, "failed", "--fleet").stderr, "no stream")

	first.ok("deploy", first.shop(config("one", "1")))
	following := auditor.start("history", "--fleet", "--follow", "--type", "OperationFinished", "-o", "jsonl")
	second.exits(1, "deploy", second.shop(config("one", "2").with(rejected)))
	assert.Regexp(t, `(?m)^sandbox +shop +one .* ChartFailed`, auditor.exits(1, "failed", "--fleet", "--exit-code").stdout)
	first.ok("deploy", first.shop(config("one", "3")))
	second.ok("deploy", second.shop(config("one", "4"), config("two", "4")))
	second.ok("deploy", second.source("blog", config("blog", "1")))
	assert.Equal(t, "4", first.value("one"))
	assert.Equal(t, first.status().FirstDeployed, second.status().FirstDeployed)
	latest := second.ok("list", "-o", "json").stdout
	first.deleteHome()
	second.deleteHome()

	assert.JSONEq(t, latest, auditor.ok("list", "--fleet", "-o", "json").stdout)
	first.ok("list", "--refresh", "--nats", "")
	assert.Equal(t, decode[[]view.Summary](first, latest)[1].LastChanged, first.status().LastChanged, "to look is not to change")
	first.deleteHome()
	assert.Len(t, decode[[]view.Summary](first, first.ok("list", "--fleet", "--context", "sandbox", "-o", "json").stdout), 2)
	assert.Equal(t, "No failures.\n", auditor.ok("failed", "--fleet").stdout)
	assert.Contains(t, auditor.ok("failed", "--fleet", "--all").stdout, "ChartFailed (past)")
	assert.Regexp(t, `(?s)deploy as generation 1.*deploy as generation 2.*deploy as generation 3.*deploy as generation 4`, auditor.ok("history", "shop", "--fleet").stdout)
	verified := decode[[]verification](first, first.ok("ledger", "verify", "--fleet", "-o", "json").stdout)
	require.Len(t, verified, 2)
	assert.Equal(t, []string{"Agrees", "Agrees"}, verified[1].verdicts(), "the secrets and the other ledger vouch for the ledger that wrote last")
	first.await("the follower to see five ends", func() bool { return len(eventsIn(first, following.stdout.String())) == 5 })

	assert.Contains(t, first.exits(2, "ledger", "restore").stderr, "holds 2 ledgers; choose one with --ledger")
	first.ok("ledger", "restore", "--ledger", verified[0].Ledger)
	newer := first.secret()
	first.ok("rebuild")
	assert.Equal(t, newer, first.secret(), "an old ledger adopts, and does not overwrite")
	assert.Equal(t, 4, first.expect(events.PhaseReady, events.ReasonDeployed).Generation)
}

func TestStreamWithALimitIsPointedOutAndFailsAFlushOnceItDropsEvents(t *testing.T) {
	e, n := newFleet(t)
	limit := func(messages int64) {
		_, err := n.client().CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: mirror.Stream, Subjects: []string{"decklog.>"}, MaxMsgs: messages})
		require.NoError(t, err)
	}
	limit(1000)
	e.withoutDaemon().ok("deploy", e.shop(config("one", "1")))
	assert.Contains(t, e.ok("ledger", "flush").stderr, "can lose events: max_msgs is 1000")

	limit(3)
	assert.Regexp(t, `it holds 3 of the \d+ events: max_msgs is 3`, e.exits(1, "ledger", "flush").stderr)
	for _, reader := range [][]string{{"history", "--fleet"}, {"ledger", "verify"}, {"ledger", "verify", "--fleet"}, {"ledger", "restore"}} {
		assert.Contains(t, e.try(reader...).stderr, "can lose events: max_msgs is 3", reader)
	}
	limit(-1)
	assert.Empty(t, e.ok("ledger", "flush").stderr)
}
