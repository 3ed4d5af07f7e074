package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/webhook"
)

const hookPath = "/services/tellnobody"

// notification is a request in either format.
type notification struct {
	ID, Text string
	Data     webhook.Message
}

// receiver is a webhook.
type receiver struct {
	url string

	mu             sync.Mutex
	revoked        bool
	refused, taken []notification
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var n notification
		assert.NoError(t, json.NewDecoder(req.Body).Decode(&n))
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.revoked {
			r.refused = append(r.refused, n)
			http.Error(w, "Cannot POST "+req.URL.Path, http.StatusNotFound)
		} else {
			r.taken = append(r.taken, n)
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + hookPath
	return r
}

func (r *receiver) revoke(revoked bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.revoked = revoked
}

// await returns the requests that were taken and those that were refused, once some number have been taken.
func (r *receiver) await(e *env, count int) (taken, refused []notification) {
	e.Helper()
	e.await("notifications", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		taken, refused = slices.Clone(r.taken), slices.Clone(r.refused)
		return len(taken) >= count
	})
	return taken, refused
}

func TestTheTeamIsToldOfAFailureOnceThoughTheWebhookAndTheDaemonFail(t *testing.T) {
	hook := newReceiver(t)
	hook.revoke(true)
	flags := []string{"--notify", hook.url, "--notify-format=cloudevents", "--listen=127.0.0.1:0", "--debug"}
	e, d := newTeam(t, flags...)
	job := e.job()
	job.vars = append(job.vars, "DECKLOG_ACTOR=release-bot", "DECKLOG_NOTIFY_URL="+hook.url)
	failing := func(job *env) {
		job.exits(1, "deploy", job.shop(config("one", "2"), component{name: "check", onDeploy: `{before: [{cmd: "env > ` + job.dir + `/env; false"}]}`}))
		job.ok("ledger", "flush")
	}
	job.ok("deploy", job.shop(config("one", "1")))
	failing(job)
	inherited, err := os.ReadFile(filepath.Join(job.dir, "env"))
	require.NoError(t, err)
	assert.NotContains(t, string(inherited), hookPath)
	job.deleteHome()

	first := d.process
	first.awaitMetrics("decklog_notifications_waiting 1\n", "decklog_notifications_failing 1\n")
	first.kill()
	hook.revoke(false)
	d.run(flags...)
	failing(e.job())
	taken, refused := hook.await(e, 2)
	assert.Equal(t, refused[0], taken[0])
	m := taken[0].Data
	assert.Equal(t, []string{"Failed", "shop", "sandbox", "release-bot", "ActionFailed"}, []string{string(m.Topic), m.Package, m.ClusterName, m.By, string(m.Reason)})
	assert.Equal(t, []int{2, 3}, []int{m.Generation, taken[1].Data.Generation})
	d.process.awaitMetrics("decklog_notifications_delivered_total 2\n", "decklog_notifications_waiting 0\n", "decklog_notifications_failing 0\n")

	_, command, _ := strings.Cut(m.Next[len(m.Next)-1], ": decklog ")
	e.job().ok(append(strings.Fields(command), "--yes")...)
	assert.Equal(t, "1", e.value("one"), command)

	cursor, err := os.ReadFile(filepath.Join(d.home, "notify.db"))
	require.NoError(t, err)
	assert.NotContains(t, first.stderr.String()+d.process.stderr.String()+d.process.get("/metrics")+string(cursor), hookPath)
}

func TestChatIsToldWhatBecameOfARunnerThatPublishesNowhere(t *testing.T) {
	t.Parallel()
	e := envWith(t, plain, "").hurried().withoutDaemon()
	hook := newReceiver(t)
	assert.NotContains(t, e.exits(2, "daemon", "--notify", "hooks.example"+hookPath).stderr, hookPath)
	runner := e.job()
	runner.ok("deploy", runner.shop(config("one", "1")))
	runner.exits(1, "deploy", runner.source("old", component{name: "check", onDeploy: `{before: [{cmd: "false"}]}`}))

	e.vars = append(e.vars, "DECKLOG_NOTIFY_URL="+hook.url)
	e.daemon("--settle")
	runner.start("deploy", runner.shop(config("one", "2"), app("two", "gated")), "--on-failure=rollback").awaitSaying("waiting for Deployment").kill()
	runner.deleteHome()
	taken, _ := hook.await(e, 1)
	assert.Contains(t, taken[0].Text, "The deploy of `shop` in `sandbox` was interrupted.", "the old failure is history")
	assert.Contains(t, taken[0].Text, "settled it and rolled it back")
}
