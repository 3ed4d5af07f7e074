package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

// leaseAge returns how long ago the package's Lease was last renewed.
func (e *env) leaseAge() time.Duration { return time.Since(e.lease().Spec.RenewTime.Time) }

// hang leaves every request that has all the words unanswered, until reset.
func (p *proxy) hang(words ...string) {
	p.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, text string) bool {
		if !hasAll(text, words) {
			return false
		}
		<-r.Context().Done()
		return true
	}))
}

func TestDeployOutlastsAServerThatStandsStill(t *testing.T) {
	e := newEnv(t).hurried()
	p := e.viaProxy()
	deploy := e.start("deploy", e.shop(app("one", "gated"), config("two", "2"))).awaitSaying("waiting for Deployment")
	outage, resume := context.WithCancel(t.Context())
	defer resume()
	p.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		isChange := r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases/")
		assert.False(t, isChange && outage.Err() == nil, "%s %s was sent without the Lease", r.Method, r.URL)
		<-outage.Done()
		return false
	}))

	e.await("the Lease to run out", func() bool { return e.leaseAge() > e.scaled(15*time.Second) })
	e.openGate() // the deploy's watch still works, so Helm now has its record to write
	e.await("the outage to have lasted", func() bool { return e.leaseAge() > e.scaled(20*time.Second) })
	resume()
	assert.Regexp(t, "(?s)cannot renew the Lease.*the Lease is renewed", deploy.exits(0).stderr)
	assert.Equal(t, map[string][]string{"one": {"deployed"}, "two": {"deployed"}}, e.releases())
	assert.Empty(t, payloads[events.OperationResumed](e))
}

func TestCancelEndsTheWaitForAServerThatIsDown(t *testing.T) {
	e := newEnv(t).hurried().withoutDaemon()
	p := e.viaProxy()
	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	p.refuse(http.StatusServiceUnavailable)
	deploy.awaitSaying("cannot renew the Lease").signal(syscall.SIGINT)
	assert.Contains(t, deploy.exits(130).stderr, fmt.Sprintf("has not ended %s after the cancel", e.scaled(10*time.Second)))
	assert.Contains(t, e.exits(1, "recover").stderr, "cannot reach the cluster")
	assert.Contains(t, e.status().Blocked, "cannot reach the cluster")

	p.reset()
	e.ok("recover")
	e.expect(events.PhaseFailed, events.ReasonCancelled)
	assert.Equal(t, []string{"failed"}, e.releases()["one"])
}

func TestDeployKilledInAnOutageIsSettledWhenTheServerReturns(t *testing.T) {
	e := newEnv(t)
	p := e.viaProxy()
	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	p.refuse(http.StatusServiceUnavailable)
	deploy.kill()
	e.await("the recovery to be blocked", func() bool { return e.status().Blocked != "" })

	p.reset()
	e.awaitPhase("Failed")
	assert.Equal(t, []string{"failed"}, e.releases()["one"])
}

func TestAutomaticDaemonDoesNotWaitForCredentialsThatAreRefused(t *testing.T) {
	e := newEnv(t)
	p := e.viaProxy()
	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	p.refuse(http.StatusUnauthorized)
	deploy.kill()
	e.awaitNoDaemon()
	assert.Contains(t, e.status().Blocked, "refused the credentials")
	p.reset()
	e.ok("recover")
}

func TestKubernetesEventsThatHangHoldUpNothing(t *testing.T) {
	e := newEnv(t)
	e.lifetime = waitTimeout
	e.viaProxy().hang("POST", "/events")
	assert.Contains(t, e.ok("deploy", e.shop(config("one", "1"))).stderr, "cannot post Kubernetes Events")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded"}, e.recorded())
	assert.Empty(t, e.kubectl("get", "leases", "-n", e.state, "-o", "name"))
}

func TestUnansweredWriteOfHelmsRecordIsLeftToRecovery(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout string
		stop    func(*process)
		code    int
		grace   time.Duration
		after   string
	}{
		"timeout": {"5s", func(*process) {}, 1, 15 * time.Second, "its timeout"},
		"ctrl+c":  {"1h", func(p *process) { p.signal(syscall.SIGINT) }, 130, 10 * time.Second, "the cancel"},
		"decklog cancel": {"1h", func(p *process) {
			p.e.exits(3, "cancel", "shop", "--lock-timeout", "1ms")
		}, 1, 10 * time.Second, "the cancel"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).hurried().withoutDaemon()
			e.lifetime = waitTimeout
			p := e.viaProxy()
			p.hang("PUT", "sh.helm.release.v1.one.v1")
			deploy := e.start("deploy", e.shop(config("one", "1")), "--timeout", c.timeout).awaitSaying("waiting for the API server to answer PUT")
			c.stop(deploy)
			assert.Contains(t, deploy.exits(c.code).stderr, fmt.Sprintf("has not ended %s after %s", e.scaled(c.grace), c.after))

			p.reset()
			e.ok("recover")
			assert.Equal(t, []string{"failed"}, e.releases()["one"])
		})
	}
}

func TestLargeChartOnASlowServerKeepsItsLease(t *testing.T) {
	e := newEnv(t)
	turns := time.NewTicker(time.Second / 30)
	t.Cleanup(turns.Stop)
	e.viaProxy().intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		if r.Method != http.MethodGet {
			<-turns.C
		}
		return false
	}))
	large := component{name: "large"}
	for i := range 550 {
		large = large.with(configMap(fmt.Sprint("part-", i), "1"))
	}
	assert.NotContains(t, e.ok("deploy", e.shop(large)).stderr, "cannot renew the Lease")
	assert.Len(t, e.objects(), 550)
}

func TestOwnerThatWakesAfterLosingItsLeaseSendsNoWrite(t *testing.T) {
	e := newEnv(t).hurried()
	proxy, other := scenarios[0].setUp(e), e.otherMachine()
	stopped := make(chan struct{})
	var woken atomic.Bool
	suspended := proxy.start(func(here point, p pausedCall) {
		assert.False(t, woken.Load() && here.isChange(), "%s", here)
		if here != (point{"PATCH /apis/apps/v1/namespaces/NS/deployments/web", 1}) {
			p.pass()
			return
		}
		answer := p.apply()
		p.sendSignal(syscall.SIGSTOP)
		answer()
		close(stopped)
	}, "deploy", e.shop(database("1"), app("web", "one")))
	<-stopped

	other.ok("deploy", other.shop(database("2"), app("web", "two")))
	woken.Store(true)
	assert.Contains(t, suspended.signal(syscall.SIGCONT).exits(1).stderr, "lost the package's Lease")
	proxy.detach()
	e.ok("recover")
	assert.Equal(t, events.ReasonSuperseded, payloads[events.OperationFinished](e)[0].Reason)
	assert.Equal(t, "two", e.value("web"))
	e.expect(events.PhaseReady, events.ReasonDeployed)
}
