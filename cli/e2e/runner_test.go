package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

// settled returns the operations that the ledger has settled for others.
func (e *env) settled() (ids []string) {
	for _, started := range payloads[events.OperationStarted](e) {
		if started.Kind == events.Settle {
			ids = append(ids, started.Settles)
		}
	}
	return ids
}

func TestRunnerKilledWithItsHomeIsSettledByAnother(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(*env){
		"recover": func(e *env) {
			assert.Contains(e, e.ok("recover", "shop").stdout, "shop is Failed (Interrupted)")
			assert.Equal(e, map[string][]string{"one": {"deployed"}, "two": {"failed"}}, e.releases())
			assert.Equal(e, []string{"one Succeeded: one=Succeeded", "two Failed: two=Failed"}, e.recorded())
			assert.Regexp(e, `shop +1.0.0 +Failed +Interrupted +1/2`, e.ok("list", "--fleet").stdout)
			assert.Contains(e, e.ok("recover", "shop").stderr, "Nothing is unfinished")
		},
		"refresh": func(e *env) {
			e.await("the Lease to look expired", func() bool { return strings.Contains(e.ok("list", "--refresh").stdout, "Interrupted") })
			assert.Contains(e, e.ok("status", "shop").stdout, "settle what the operation left pending: decklog recover shop")
			e.ok("cancel", "shop")
			assert.Empty(e, e.status().Abandoned)
		},
		"deploy": func(e *env) {
			e.ok("deploy", e.shop(config("one", "2")))
			assert.Equal(e, map[string][]string{"one": {"superseded", "deployed"}, "two": {"failed"}}, e.releases())
		},
		"remove": func(e *env) {
			e.ok("remove", "shop", "--yes")
			e.expectNothingLeft()
		},
	} {
		t.Run(name, func(t *testing.T) {
			runner, _ := newFleet(t)
			deploy := runner.hurried().withoutDaemon().start("deploy", runner.shop(config("one", "1"), app("two", "gated"))).awaitSaying("waiting for Deployment")
			abandoned := runner.status().Operation.ID
			deploy.kill()
			runner.deleteHome()

			other := runner.otherMachine()
			then(other)
			assert.Equal(t, []string{abandoned}, other.settled())
		})
	}
}

func TestSettlingKeepsAChartThatHadGotThrough(t *testing.T) {
	runner := newEnv(t).hurried().withoutDaemon()
	other, p := runner.otherMachine(), runner.viaProxy()
	runner.ok("deploy", runner.shop(config("one", "1")))
	p.killAt([]string{"PUT", "sh.helm.release.v1.one.v2", "deployed"}, "deploy", runner.shop(config("one", "2"), config("two", "2")))
	runner.deleteHome()

	other.ok("recover", "shop")
	assert.Equal(t, map[string][]string{"one": {"superseded", "deployed"}}, other.releases())
	assert.Equal(t, []string{"one Failed: one=Succeeded"}, other.recorded())
	failures := other.failures()
	require.Len(t, failures, 1)
	assert.Equal(t, []string{"one", "", "Interrupted"}, []string{failures[0].Component, failures[0].Chart, string(failures[0].Reason)})
}

func TestMachineThatWakesAfterItWasSettledWritesNothing(t *testing.T) {
	e := newEnv(t).hurried().withoutDaemon()
	other := e.otherMachine()
	suspended := e.start("deploy", e.shop(app("one", "gated"), config("two", "2"))).awaitSaying("waiting for Deployment")
	assert.Contains(t, other.ok("recover", "shop").stderr, "its owner is alive")
	assert.Empty(t, other.history())

	suspended.signal(syscall.SIGSTOP)
	other.ok("recover", "shop")
	secret := e.secret()
	e.openGate()
	suspended.signal(syscall.SIGCONT).exits(1)
	e.ok("recover")

	ends := payloads[events.OperationFinished](e)
	require.Len(t, ends, 1)
	assert.Equal(t, events.ReasonSuperseded, ends[0].Reason)
	assert.Equal(t, secret, e.secret())
	assert.Equal(t, map[string][]string{"one": {"failed"}}, e.releases())
}
