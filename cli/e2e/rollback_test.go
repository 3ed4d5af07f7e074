package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

func TestDroppedPartsStayUntilPruned(t *testing.T) {
	e := newEnv(t)
	moving := config("before", "moves").withOnRemove("{before: [" + note("never") + "]}")
	moving.release = "moving"
	e.ok("deploy", e.shop(config("one", "1"), config("old", "1").withOnRemove("{after: ["+note("old")+"]}"), moving))
	moved := component{name: "after", release: "moving", objects: moving.objects}
	next := e.shop(config("one", "2"), moved, config("new", "1"))

	history, secret := e.history(), e.secret()
	var plan []string
	for _, c := range decode[[]view.DryRunEntry](e, e.ok("deploy", next, "--dry-run", "--prune", "-o", "json").stdout) {
		plan = append(plan, c.Action+" "+c.Release)
	}
	assert.Equal(t, []string{"upgrade one", "upgrade moving", "install new", "prune old"}, plan)
	assert.Regexp(t, `leave +old`, e.ok("deploy", next, "--dry-run").stdout)
	assert.Equal(t, history, e.history())
	assert.Equal(t, secret, e.secret())

	assert.Contains(t, e.ok("deploy", next).stdout, "release "+e.ns+"/old")
	assert.Regexp(t, `old .*Succeeded, dropped`, e.ok("status", "shop").stdout)
	assert.Contains(t, string(e.secret().Data["data"]), "echo old", "Zarf can still remove it")

	e.exits(1, "deploy", e.shop(config("one", "3").with(rejected), moved), "--prune")
	assert.Contains(t, e.releases(), "old", "a failed deploy prunes nothing")
	e.ok("deploy", next, "--prune")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded", "after Succeeded: moving=Succeeded", "new Succeeded: new=Succeeded"}, e.recorded())
	assert.Equal(t, []string{"configmap/before", "configmap/new", "configmap/one"}, e.objects())
	assert.Equal(t, []string{"old"}, e.notes())
	e.expect(events.PhaseReady, events.ReasonDeployed)
}

func TestRemoveCoversDroppedParts(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1"), config("old", "1").withOnRemove("{after: ["+note("old")+"]}")))
	e.ok("deploy", e.shop(config("one", "2")))
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
	assert.Equal(t, []string{"old"}, e.notes())
}

func TestFailedUpgradeIsRevertedByDefault(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1"), config("two", "1")))
	r := e.exits(1, "deploy", e.shop(config("one", "2"), config("two", "2").with(configMap("stray", "")+hookJob("check", "crash-loop", "post-upgrade", "hook-failed"))))

	assert.Contains(t, r.stdout, "two is back at revision 1")
	assert.Equal(t, []string{"2", "1"}, []string{e.value("one"), e.value("two")})
	assert.Equal(t, []string{"configmap/one", "configmap/two"}, e.objects())
	assert.Equal(t, []string{"superseded", "failed", "deployed"}, e.releases()["two"])
	assert.Equal(t, []string{"one Succeeded: one=Succeeded", "two Failed: two=Failed"}, e.recorded())
}

func TestOnFailureRollbackUndoesTheWholeDeploy(t *testing.T) {
	t.Parallel()
	waiting := func(e *env, args ...string) *process { return e.start(args...).awaitSaying("waiting for Deployment") }
	for name, end := range map[string]func(e *env, args ...string){
		"failure": func(e *env, args ...string) { e.exits(1, append(args, shortTimeout)...) },
		"cancel":  func(e *env, args ...string) { waiting(e, args...).signal(syscall.SIGINT).exits(130) },
		"crash":   func(e *env, args ...string) { waiting(e, args...).kill() },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.ok("deploy", e.shop(config("one", "1")))
			e.ok("deploy", e.source("other", config("existing", "theirs")))
			end(e, "deploy", "--on-failure=rollback", e.shop(config("one", "2"), config("existing", "ours"), config("new", "1"), app("last", "never-ready")))

			e.awaitPhase("Failed")
			assert.Contains(t, e.status().Message, "the deploy was rolled back")
			assert.Equal(t, []string{"configmap/existing", "configmap/one"}, e.objects())
			assert.Equal(t, []string{"1", "theirs"}, []string{e.value("one"), e.value("existing")})
			assert.Equal(t, []string{"one Succeeded: one=Succeeded", "existing Succeeded: existing=Succeeded"}, e.recorded())
			tries := e.tries("")
			assert.Equal(t, "last/uninstall/last last/purge/last new/uninstall/new new/purge/new existing/rollback/existing one/rollback/one ",
				strings.ReplaceAll(strings.Join(tries[len(tries)-6:], " "), " Succeeded", "")+" ")
			assert.Len(t, e.failures(), 1)
		})
	}
}

func TestRollbackReturnsTheWholePackage(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1")))
	assert.Contains(t, e.exits(2, "rollback", "shop", "--yes").stderr, "no earlier generation")
	e.ok("deploy", e.shop(config("one", "2"), config("two", "2").withOnRemove("{after: ["+note("two")+"]}")))
	e.exits(1, "deploy", e.shop(config("one", "3"), config("two", "3").with(rejected)), "--on-failure=keep")
	assert.Contains(t, e.exits(2, "rollback", "shop", "--yes", "--to", "3").stderr, "those are: 2, 1")

	e.ok("rollback", "shop", "--yes")
	assert.Equal(t, 4, e.expect(events.PhaseReady, events.ReasonRolledBack).Generation)
	assert.Equal(t, []string{"2", "2"}, []string{e.value("one"), e.value("two")})

	e.ok("rollback", "shop", "--yes", "--to", "1")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded"}, e.recorded())
	assert.Equal(t, []string{"configmap/one"}, e.objects())
	assert.Equal(t, "1", e.value("one"))
	assert.Equal(t, []string{"two"}, e.notes())

	history := e.history()
	assert.Contains(t, e.exits(2, "rollback", "shop", "--yes", "--to", "2").stderr, "no longer has revision 1 of "+e.ns+"/two")
	assert.Equal(t, history, e.history())
}

func TestKilledRollbackIsCarriedToItsEnd(t *testing.T) {
	e := newEnv(t)
	p := e.viaProxy()
	e.ok("deploy", e.shop(config("one", "1"), config("two", "1")))
	e.ok("deploy", e.shop(config("one", "2"), config("two", "2")))
	p.killAt([]string{"PATCH", "/configmaps/one"}, "rollback", "shop", "--yes")

	e.awaitPhase("Ready")
	e.expect(events.PhaseReady, events.ReasonRolledBack)
	assert.Equal(t, []string{"1", "1"}, []string{e.value("one"), e.value("two")})
	assert.Equal(t, []string{"superseded", "superseded", "failed", "deployed"}, e.releases()["one"])
}

func TestRollbackThatFailsInAHookLeavesNothingPending(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(hookJob("veto", "crash-loop", "pre-rollback", "hook-failed"))))
	e.ok("deploy", e.shop(config("one", "2")))
	e.exits(1, "rollback", "shop", "--yes")
	e.expect(events.PhaseFailed, events.ReasonChartFailed)
	assert.Equal(t, []string{"superseded", "deployed", "failed"}, e.releases()["one"])
}
