package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

// These tests give each command a home that has not seen what came before.

func TestEveryHomeRollsBackToTheLastGoodGeneration(t *testing.T) {
	first := newEnv(t).withoutDaemon()
	second, third, fresh := first.otherMachine().withoutDaemon(), first.otherMachine().withoutDaemon(), first.otherMachine().withoutDaemon()
	first.ok("deploy", first.shop(config("one", "1")))
	second.ok("deploy", second.shop(config("one", "2"), config("two", "2")))
	failing := third.shop(config("one", "3"), config("two", "3").with(rejected))
	third.exits(1, "deploy", failing, "--on-failure=keep")

	written := first.secret().Data
	third.kubectl("delete", "secret", "zarf-package-shop", "-n", third.state)
	third.ok("rebuild")
	assert.Equal(t, written, first.secret().Data, "the generations are a projection too")

	asking, keyboard := fresh.onTerminal(120, "rollback", "shop")
	asking.awaitSaying("Go ahead?")
	_, err := keyboard.WriteString("y\n")
	require.NoError(t, err)
	made := eventsIn(second, second.export("--type", "OperationFinished"))[0]
	assert.Regexp(t, `(?s)returns to generation 2, version 1.0.0, made by `+made.Actor.String()+` at `+made.Time.Local().Format("2006-01-02 15:04:05")+
		`.*ConfigMap \S+/one.*- +data.value: "3".*\+ +data.value: "2".*return \S+/two to revision 1`, asking.exits(0).stderr)
	assert.Equal(t, []string{"2", "2"}, []string{first.value("one"), first.value("two")})

	third.exits(1, "deploy", failing, "--on-failure=keep")
	assert.Contains(t, first.ok("rollback", "shop", "--yes").stdout+first.status().Message, "returned to generation 4")
	assert.Equal(t, "2", first.value("one"))
	second.ok("rollback", "shop", "--yes", "--to", "1")
	assert.Equal(t, []string{"configmap/one"}, first.objects())
	assert.Equal(t, "1", first.value("one"))
}

func TestAnyHomeReturnsToWhatHelmLeft(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.write("web/templates/objects.yaml", configMap("one", "{{ .Chart.Version }}"))
	chart := filepath.Dir(e.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"))
	e.helmInstall(chart, nil)
	e.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 2.0.0}")
	e.ok("install", "shop", chart, "-n", e.ns)
	require.Equal(t, "2.0.0", e.value("one"))

	fresh := e.otherMachine().withoutDaemon()
	assert.Contains(t, fresh.ok("rollback", "shop", "--yes").stderr, "returns to generation 0, version 1.0.0, made by helm at")
	assert.Equal(t, "1.0.0", e.value("one"))
	assert.Equal(t, "1.0.0", fresh.expect(events.PhaseReady, events.ReasonRolledBack).Version)
	e.ok("rollback", "shop", "--yes", "--to", "1")
	e.ok("rollback", "shop", "--yes", "--to", "0")
	assert.Equal(t, "1.0.0", e.value("one"))
}

func TestAnyHomeReturnsToWhatZarfLeft(t *testing.T) {
	asZarf := newEnv(t).withoutDaemon()
	e, fresh := asZarf.otherMachine().withoutDaemon(), asZarf.otherMachine().withoutDaemon()
	asZarf.ok("deploy", asZarf.shop(config("one", "1")))
	secret := asZarf.secret()
	secret.Data = map[string][]byte{"data": secret.Data["data"]}
	_, err := e.client.CoreV1().Secrets(e.state).Update(t.Context(), secret, metav1.UpdateOptions{})
	require.NoError(t, err)

	e.exits(1, "deploy", e.shop(config("one", "2"), config("two", "2").with(rejected)), "--on-failure=keep")
	assert.Contains(t, fresh.ok("rollback", "shop", "--yes").stderr, "returns to generation 1, version 1.0.0, made by zarf at")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded"}, e.recorded())
	assert.Equal(t, "1", e.value("one"))
}

func TestCancelFromAnotherHomeStopsThatOperationAndNotTheNext(t *testing.T) {
	runner := newEnv(t).withoutDaemon()
	next, asker := runner.otherMachine().withoutDaemon(), runner.otherMachine().withoutDaemon()
	asker.vars = append(asker.vars, "CI_JOB_URL=https://ci.example/7", "GITLAB_CI=true")
	deploy := runner.start("deploy", runner.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	id := runner.status().Operation.ID

	assert.Contains(t, asker.ok("cancel", "shop").stdout, "shop is Failed (Cancelled)")
	assert.Contains(t, deploy.exits(1).stdout, "through the cluster")
	for _, e := range []*env{runner, asker} {
		request := eventsIn(e, e.export("--type", "CancelRequested", "--operation", id))
		require.Len(t, request, 1)
		assert.Equal(t, asker.history()[0].Actor, request[0].Actor)
		assert.Contains(t, string(request[0].Data), `"origin":{"kubernetesUser":"admin","ciRun":"https://ci.example/7"}`)
	}
	assert.Contains(t, asker.ok("cancel", "shop").stderr, "nothing to cancel")

	// A request that comes too late is on the next operation's Lease.
	deploy = next.start("deploy", next.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	next.kubectl("annotate", "-n", next.state, "lease", "decklog-package-shop", `decklog.dev/cancel={"operation":"`+id+`"}`)
	seen := next.lease().Spec.RenewTime
	next.await("its holder to have read it", func() bool { return !next.lease().Spec.RenewTime.Equal(seen) })
	next.openGate()
	deploy.exits(0)
}

func TestCancelSettlesTheOperationOfAMachineThatIsGone(t *testing.T) {
	runner := newEnv(t).hurried().withoutDaemon()
	runner.start("deploy", runner.shop(app("one", "gated"))).awaitSaying("waiting for Deployment").kill()
	runner.deleteHome()
	asker := runner.otherMachine().withoutDaemon()
	assert.Contains(t, asker.exits(3, "cancel", "shop", "--lock-timeout=200ms").stderr, "the cancel stands")
	assert.Contains(t, asker.ok("cancel", "shop").stdout, "shop is Failed (Interrupted)")
	assert.Equal(t, map[string][]string{"one": {"failed"}}, asker.releases())
}

func TestCancelReachesTheOperationThatFollowsASettling(t *testing.T) {
	runner := newEnv(t).withoutDaemon()
	next, asker := runner.otherMachine().withoutDaemon(), runner.otherMachine().withoutDaemon()
	runner.start("deploy", runner.shop(app("one", "gated"))).awaitSaying("waiting for Deployment").kill()
	runner.deleteHome()
	next.kubectl("delete", "lease", "decklog-package-shop", "-n", next.state)

	deploy := next.start("deploy", next.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	assert.Len(t, next.settled(), 1)
	assert.Contains(t, asker.ok("cancel", "shop").stdout, "shop is Failed (Cancelled)")
	deploy.exits(1)
}

func TestQueriesSayWhenTheClusterHasMovedOn(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	other, p := e.otherMachine().withoutDaemon(), e.viaProxy()
	const patient = "--check-timeout=1m"
	e.ok("deploy", e.shop(config("one", "1")))
	assert.NotRegexp(t, "moved on|stale", fmt.Sprint(e.ok("list", patient)))
	history := e.history()

	other.exits(1, "deploy", other.shop(config("one", "2").with(rejected)))
	other.ok("deploy", other.source("blog", config("blog", "1")))
	list := e.ok("list", patient)
	assert.Regexp(t, `shop +1.0.0 +Ready +Deployed \(stale\)`, list.stdout)
	assert.Regexp(t, `stale for blog: it is Ready at generation 1.*\n.*stale for shop: it is Failed at generation 2, written by ledger`, list.stderr)
	assert.Contains(t, decode[view.Package](e, e.ok("status", "shop", "-o", "json", patient).stdout).Stale, "Failed at generation 2")
	assert.Contains(t, e.exits(1, "failed", "--exit-code", patient).stderr, "stale for shop")
	assert.Contains(t, e.ok("list", "--all-clusters").stderr, "was not checked")

	p.hang()
	silent := e.ok("status", "shop")
	assert.Contains(t, silent.stderr, "was not checked: no answer within 1s")
	assert.Contains(t, silent.stdout, "Ready (Deployed)")
	p.reset()
	assert.Equal(t, history, e.history(), "a query records nothing")

	e.ok("list", "--refresh")
	assert.NotRegexp(t, "moved on|stale", fmt.Sprint(e.ok("failed", patient)))
	other.ok("remove", "shop", "--yes")
	assert.Contains(t, e.ok("status", "shop", patient).stdout, "Stale:      in the cluster, its package secret is gone")
	e.ok("ledger", "flush") // the proxy ends with the test, so the mirror has to vouch for what --local --refresh recorded
}

func TestStrictFleetPassesShortLivedHomesAndNamesAMissingOne(t *testing.T) {
	e, n := newFleet(t)
	var ledgers []string
	for _, job := range [][]string{
		{"deploy", e.shop(config("one", "1"))}, {"list", "--refresh"}, {"deploy", e.shop(config("one", "2"))}, {"remove", "shop", "--yes"},
	} {
		home := e.otherMachine().withoutDaemon()
		home.ok(job...)
		ledgers = append(ledgers, strings.Split(home.ok("ledger", "head").stdout, ":")[0])
	}
	assert.Contains(t, e.ok("ledger", "verify", "--fleet", "--strict").stdout, "the ledgers that took over: agrees")
	assert.Contains(t, e.ok("list", "--fleet", "--all").stdout, "Removed")

	require.NoError(t, n.stream().Purge(t.Context(), jetstream.WithPurgeSubject("decklog."+ledgers[0]+".>")))
	assert.Contains(t, e.ok("ledger", "verify", "--fleet").stderr, "warning: a package secret was written by ledger "+ledgers[0])
	assert.Contains(t, e.exits(4, "ledger", "verify", "--fleet", "--strict").stderr, "ledger "+ledgers[0]+", of which the stream has nothing")
	assert.Contains(t, e.ok("rebuild", "--fleet").stderr, "was rebuilt")
}
