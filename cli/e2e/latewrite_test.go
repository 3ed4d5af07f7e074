package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/cli/internal/sandbox/guarantee"
)

// delayedWrite is a request that a process sent just before it was killed, and that reaches the server later.
type delayedWrite struct {
	mu   sync.Mutex
	send func()
	// The process sent it at sent, and the server got it between from and to.
	sent, from, to time.Time
}

// killAndDelay kills the process, and keeps its request for [env.land].
func (p pausedCall) killAndDelay() {
	e := p.process.e
	body, err := io.ReadAll(p.request.Body)
	assert.NoError(e, err)
	request := p.request.Clone(context.Background())
	request.Body = io.NopCloser(bytes.NewReader(body))

	e.delayed.mu.Lock()
	e.delayed.sent, e.delayed.send = time.Now(), func() { p.forward.ServeHTTP(httptest.NewRecorder(), request) }
	e.delayed.mu.Unlock()
	p.sendSignal(syscall.SIGKILL)
}

// land sends the delayed write to the server. All that it may do to Helm's history is to add a failed revision.
func (e *env) land() {
	before := e.releases()
	w := e.delayed
	w.mu.Lock()
	defer w.mu.Unlock()
	require.NotNil(e, w.send, "no write was delayed")
	w.from = time.Now()
	w.send()
	w.to = time.Now()

	for name, statuses := range e.releases() {
		if slices.Equal(statuses, before[name]) {
			continue
		}
		assert.Equal(e, append(before[name], "failed"), statuses, "the history of release %s", name)
	}
}

// backdate shows the checker the delayed write when its process sent it, since that is when it had to be announced.
func (w *delayedWrite) backdate(evidence *guarantee.Evidence) {
	w.mu.Lock()
	defer w.mu.Unlock()
	landed := slices.IndexFunc(evidence.Writes, func(write sandbox.Write) bool { return write.Time.After(w.from) && write.Time.Before(w.to) })
	if landed < 0 {
		return
	}
	write := evidence.Writes[landed]
	write.Time = w.sent
	earlier := slices.IndexFunc(evidence.Writes, func(other sandbox.Write) bool { return other.Time.After(w.sent) })
	evidence.Writes = slices.Insert(slices.Delete(evidence.Writes, landed, landed+1), earlier, write)
}

// deleteUnlistedRecords deletes the first record of each release that the package lacks, as
// a late write leaves one of a release that recovery has undone. No object was made for it.
func (e *env) deleteUnlistedRecords() {
	for name, statuses := range e.releases() {
		if slices.Equal(statuses, []string{"failed"}) && !strings.Contains(strings.Join(e.recorded(), " "), " "+name+"=") {
			e.kubectl("delete", "secret", "sh.helm.release.v1."+name+".v1")
		}
	}
}

const records = "/api/v1/namespaces/NS/secrets"

func TestLateWriteLeavesNoReleaseStuck(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		removes bool
		late    point
		want    []string
	}{
		"create":       {late: point{"POST " + records, 1}, want: []string{"deployed", "failed"}},
		"pending":      {late: point{"PUT " + records + "/sh.helm.release.v1.one.v2", 1}, want: []string{"deployed", "failed"}},
		"superseded":   {late: point{"PUT " + records + "/sh.helm.release.v1.one.v1", 1}, want: []string{"deployed", "failed"}},
		"uninstalling": {late: point{"PUT " + records + "/sh.helm.release.v1.one.v1", 1}, want: []string{"deployed"}, removes: true},
	} {
		t.Run(name, func(t *testing.T) {
			runner := newEnv(t).withoutDaemon()
			other, proxy := runner.otherMachine(), runner.viaInterceptor()
			runner.ok("deploy", runner.shop(config("one", "1")))
			args := []string{"deploy", runner.shop(config("one", "2"))}
			if c.removes {
				args = []string{"remove", "shop", "--yes"}
			}
			proxy.start(at(c.late, lateWrite.inject), args...).exits(-1)
			proxy.detach()
			runner.deleteHome()
			runner.kubectl("delete", "lease", "--all", "-n", runner.state) // in place of waiting for it to run out

			if c.removes {
				other.ok("cancel", "shop") // which settles too, and does not go on with the removal
			} else {
				other.ok("recover", "shop")
			}
			runner.land()
			assert.Equal(t, c.want, other.releases()["one"])
			other.ok("deploy", other.shop(config("one", "3")))
			assert.Equal(t, "3", other.value("one"))
		})
	}
}

func TestGatewayTimeoutAfterEachWriteFailsNothing(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	proxy := e.viaInterceptor()
	// The first three writes to each path are struck, so that retries are too.
	strike := func(here point, p pausedCall) {
		assert.False(t, here.is("GET "+records+"/sh.helm"), "the documented permissions do not allow %s", here)
		if here.isChange() && here.nth <= 3 {
			gatewayTimeout.inject(p)
		} else {
			p.pass()
		}
	}
	proxy.start(strike, "deploy", e.shop(database("1"))).exits(0)
	proxy.start(strike, "deploy", e.shop(database("2"))).exits(0)
	assert.Equal(t, []string{"superseded", "deployed"}, e.releases()["db"])
	proxy.start(strike, "remove", "shop", "--yes", "--retry-delay", "1ms").exits(0)
	proxy.detach()
	e.expectNothingLeft()
}

func TestProxysNotFoundIsNoProofThatAnythingIsGone(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	proxy := e.viaInterceptor()
	strike := func(here point, p pausedCall) {
		if here.is("DELETE ") && here.nth == 1 && !strings.Contains(here.what, "/leases") {
			proxyNotFound.inject(p)
		} else {
			p.pass()
		}
	}
	e.ok("deploy", e.shop(config("one", "1").with(configMap("old", ""))))
	proxy.start(strike, "deploy", e.shop(config("one", "2"))).exits(0)
	assert.Equal(t, []string{"configmap/one"}, e.objects())
	proxy.start(strike, "remove", "shop", "--yes", "--retry-delay", "1ms").exits(0)
	proxy.detach()
	e.expectNothingLeft()
}
