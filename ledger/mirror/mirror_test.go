package mirror_test

import (
	"context"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

// lines is a log's destination. Each write is one record.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func (l lines) next(t *testing.T) string {
	t.Helper()
	select {
	case line := <-l:
		return line
	case <-time.After(mirrortest.Timeout):
		require.FailNow(t, "nothing was logged")
		return ""
	}
}

func run(t *testing.T, m *mirror.Publisher) lines {
	log := make(lines, 100)
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { m.Run(ctx, slog.New(slog.NewTextHandler(log, nil))) })
	t.Cleanup(func() { cancel(); wg.Wait() })
	return log
}

func TestRunOutlastsAnOutage(t *testing.T) {
	l, dir := mirrortest.NewLedger(t), t.TempDir()
	server := mirrortest.Serve(t, dir)
	log := run(t, mirrortest.Connect(t, l, server.URL()))
	before := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	mirrortest.Watch(t, server).AwaitLength(2)

	server.Stop()
	during := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.Contains(t, log.next(t), "the mirror is behind")

	r := mirrortest.Watch(t, mirrortest.Serve(t, dir))
	require.Contains(t, log.next(t), "the mirror has caught up")
	r.RequireHolds(before, during)
}

func TestConnectNeedsNoServerYet(t *testing.T) {
	l, dir := mirrortest.NewLedger(t), t.TempDir()
	server := mirrortest.Serve(t, dir)
	server.Stop()
	sealed := mirrortest.Append(t, l, mirrortest.Notes(2)...)

	m := mirrortest.Connect(t, l, server.URL())
	err := m.Sync(t.Context())
	require.ErrorContains(t, err, "not connected")
	assert.NotContains(t, err.Error(), mirrortest.Address(t, server).User.Username())

	r := mirrortest.Watch(t, mirrortest.Serve(t, dir))
	require.Eventually(t, func() bool { return m.Sync(t.Context()) == nil }, mirrortest.Timeout, mirrortest.Tick)
	r.RequireHolds(sealed)
}

func TestRefusedLoginIsReportedWithoutThePassword(t *testing.T) {
	t.Parallel()
	u := mirrortest.Address(t, mirrortest.Serve(t, t.TempDir()))
	u.User = url.UserPassword("ada", "hunter2")
	m := mirrortest.Connect(t, mirrortest.NewLedger(t), u.String())

	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		err := m.Sync(t.Context())
		require.ErrorContains(c, err, u.Host)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.Contains(c, strings.ToLower(err.Error()), "authorization")
	}, mirrortest.Timeout, mirrortest.Tick)
}

func TestCheckURL(t *testing.T) {
	t.Parallel()
	for _, servers := range []string{
		"localhost", "token@localhost:4222", "wss://localhost/nats", "nats://[::1]:4222",
		"nats://ada:p%2Fw@localhost:1, tls://ada:p%2Cw@localhost:2", "localhost:1,localhost:2",
	} {
		assert.NoError(t, (mirror.Config{URL: servers}).Check(), servers)
	}
	// A password of digits could pass for a port, and so be printed.
	for _, servers := range []string{
		"", "nats://ada:4711@", "http://ada:4711@localhost", "nats://ada:4711@localhost:port", "nats://ada:4711%@localhost",
		"nats://ada:4711/x@localhost", "nats://ada:4711?x@localhost", "nats://ada:4711#x@localhost", "nats://ada:4711,x@localhost",
	} {
		if err := (mirror.Config{URL: servers}).Check(); assert.Error(t, err, servers) {
			assert.NotContains(t, err.Error(), "4711")
		}
	}
}
