package e2e

import (
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestOutageLongerThanTheLeaseSaysSoAndIsRecovered(t *testing.T) {
	e := newEnv(t)
	g := scenarios[0].stage(e)
	var down atomic.Bool
	deploy := g.start(func(here point, p passage) {
		if here.is("WATCH /apis/apps/v1/namespaces/NS/deployments") {
			down.Store(true)
		}
		if down.Load() && !here.isAppend() {
			panic(http.ErrAbortHandler)
		}
		p.pass()
	}, "deploy", e.shop(database("1"), app("web", "one")))
	assert.Contains(t, deploy.awaitSaying("cannot renew the Lease").exits(1).stderr, "lost the package's Lease")
	assert.Contains(t, e.exits(1, "recover").stderr, "cannot reach the cluster")
	assert.Contains(t, e.status().Blocked, "cannot reach the cluster")

	g.open()
	e.ok("recover")
	e.expect(events.PhaseFailed, events.ReasonInterrupted)
	assert.Equal(t, map[string][]string{"db": {"deployed"}, "web": {"failed"}}, e.releases())
}

func TestOwnerThatWakesAfterLosingItsLeaseSendsNoWrite(t *testing.T) {
	e := newEnv(t)
	g, other := scenarios[0].stage(e), e.otherMachine()
	stopped := make(chan struct{})
	var woken atomic.Bool
	sleeper := g.start(func(here point, p passage) {
		assert.False(t, woken.Load() && here.isChange(), "%s", here)
		if here != (point{"POST /apis/apps/v1/namespaces/NS/deployments", 1}) {
			p.pass()
			return
		}
		answer := p.apply()
		p.survives(syscall.SIGSTOP)
		answer()
		close(stopped)
	}, "deploy", e.shop(database("1"), app("web", "one")))
	<-stopped

	other.ok("deploy", other.shop(database("2"), app("web", "two")))
	woken.Store(true)
	assert.Contains(t, sleeper.signal(syscall.SIGCONT).exits(1).stderr, "lost the package's Lease")
	g.open()
	e.ok("recover")
	assert.Equal(t, events.ReasonSuperseded, payloads[events.OperationFinished](e)[0].Reason)
	assert.Equal(t, "two", e.value("web"))
	e.expect(events.PhaseReady, events.ReasonDeployed)
}
