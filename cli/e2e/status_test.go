package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/cli/internal/view"
)

// patiently gives a loaded machine the time to answer a query.
const patiently = "--check-timeout=1m"

var padding = regexp.MustCompile(` {2,}`)

// statusText returns what status prints, with a bar between columns, and without the test's namespace before names.
func (e *env) statusText(flags ...string) string {
	text := e.ok(append([]string{"status", "shop"}, flags...)...).stdout
	return padding.ReplaceAllString(strings.ReplaceAll(text, e.ns+"/", ""), "|")
}

// fiveCharts is a package whose second chart never changes. Its fifth is new in version 2.
func (e *env) fiveCharts(version string, third component) string {
	components := []component{app("one", "one:"+version), config("two", "1"), third, config("four", version)}
	if version != "1" {
		components = append(components, config("five", version))
	}
	return e.shop(components...)
}

// runAdvice runs, as printed, the command that follows some words in the last output of status.
func (e *env) runAdvice(status, words string, flags ...string) {
	_, rest, found := strings.Cut(status, words+": decklog ")
	require.True(e, found, status)
	command, _, _ := strings.Cut(rest, "\n")
	e.spawn(binary, append(strings.Fields(command), flags...)...).exits(0)
}

func TestStatusSaysHowFarAFailedUpgradeGot(t *testing.T) {
	t.Parallel()
	const ahead = "four|four|1.0.0|1 deployed|old: never reached\nfive|five|-|not installed|never reached\n"
	for policy, c := range map[string]struct{ first, third, count, images, advice string }{
		"keep": {
			"2 deployed|new: upgraded", "2 failed|failed, not reverted", "2/5",
			"three, revision 2 (failed): not-found\n|- three, revision 1 (last deployed): three:1", "or return to the last good generation",
		},
		"revert":   {"2 deployed|new: upgraded", "3 deployed|old: failed, reverted", "2/5", "one: one:2\n|- three: three:1", "or return to the last good generation"},
		"rollback": {"3 deployed|old: upgraded, reverted", "3 deployed|old: failed, reverted", "1/5", "one: one:1\n|- three: three:1", "which every release is back at"},
	} {
		t.Run(policy, func(t *testing.T) {
			e, _ := newFleet(t)
			e.withoutDaemon().ok("deploy", e.fiveCharts("1", app("three", "three:1")), "-m", "Open the shop")
			job := e.otherMachine().withoutDaemon()
			job.exits(1, "deploy", job.fiveCharts("2", app("three", "not-found")), "--on-failure", policy)

			fresh := e.otherMachine().withoutDaemon()
			for _, text := range []string{job.statusText(), fresh.statusText("--fleet"), fresh.statusText("--refresh")} {
				assert.Contains(t, text, "one|one|1.0.0|"+c.first+"\ntwo|two|1.0.0|1 deployed|unchanged\nthree|three|1.0.0|"+c.third+"\n"+ahead)
				assert.Contains(t, text, c.images)
				assert.Regexp(t, `\* 1\|.*\|1.0.0\n\|"Open the shop"\n`, text)
				assert.Contains(t, text, c.advice)
				assert.NotContains(t, text, "Succeeded")
			}
			assert.Regexp(t, `ChartFailed +`+c.count, fresh.ok("list").stdout)
			assert.Contains(t, e.statusText("--local", patiently), "read what the cluster has now")
			if policy != "rollback" {
				fresh.runAdvice(fresh.statusText(), c.advice, "--yes")
				assert.Equal(t, "one:1", e.value("one"))
			}
		})
	}
}

func TestStatusOfAFirstDeployThatWasCancelled(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.interruptAt([]string{"deploy", e.fiveCharts("2", app("three", "never-ready"))}, "waiting for Deployment "+e.ns+"/three")
	fresh := e.otherMachine().withoutDaemon()
	text := fresh.statusText("--refresh")
	assert.Contains(t, text, `one|one|1.0.0|1 deployed|new: installed
two|two|1.0.0|1 deployed|new: installed
three|three|1.0.0|1 failed|interrupted
four|four|-|not installed|never reached
five|five|-|not installed|never reached
`)
	assert.NotContains(t, text, "decklog rollback")
	fresh.runAdvice(text, "remove the package and its data", "--yes")
	e.expectNothingLeft()
}

func TestStatusSaysWhetherTheHookOfAKilledDeployStillRuns(t *testing.T) {
	const (
		running = "Job migrate (pre-upgrade) is still running"
		stopped = "|interrupted\nfour|four|1.0.0|1 deployed|old: never reached\n"
	)
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.fiveCharts("1", config("three", "1")))
	next := e.fiveCharts("2", config("three", "2").with(hookJob("migrate", "gated", "pre-upgrade", "before-hook-creation")))
	deploy := e.start("deploy", next).awaitSaying("waiting for Job")
	assert.Contains(t, e.statusText(patiently), "|in progress\nfour|four|1.0.0|1 deployed|old: not reached yet\n")
	deploy.kill()

	orphaned := e.statusText(patiently)
	assert.Contains(t, orphaned, running)
	assert.Contains(t, orphaned, stopped)
	e.runAdvice(orphaned, "whose process is gone")

	unchecked := e.statusText("--check-timeout=0")
	assert.Contains(t, unchecked, "Job migrate (pre-upgrade) was running when the operation stopped\nHooks:|not checked; --refresh looks")
	fresh := e.otherMachine().withoutDaemon()
	for _, text := range []string{e.statusText(patiently), fresh.statusText("--refresh")} {
		assert.Contains(t, text, running)
		assert.Contains(t, text, stopped)
		assert.Contains(t, text, "kubectl logs -f job.batch/migrate -n "+e.ns)
	}

	e.openGate()
	e.await("the hook to end", func() bool { return strings.Contains(fresh.statusText("--refresh"), "has succeeded since") })
	e.kubectl("delete", "job/migrate")
	assert.Contains(t, fresh.statusText("--refresh"), "is no longer there")
}

func TestStatusOfADeployWhoseMachineIsGone(t *testing.T) {
	runner := newEnv(t).hurried().withoutDaemon()
	other := runner.otherMachine().withoutDaemon()
	runner.ok("deploy", runner.fiveCharts("1", config("three", "1")))
	runner.viaProxy().killAt([]string{"PUT", "sh.helm.release.v1.three.v2", "deployed"}, "deploy", runner.fiveCharts("2", app("three", "three:2")))
	runner.deleteHome()

	var text string
	other.await("the Lease to look expired", func() bool {
		text = other.statusText("--refresh")
		return strings.Contains(text, "Interrupted")
	})
	assert.Contains(t, text, "2 deployed|new: upgraded\ntwo|two|1.0.0|1 deployed|unchanged\nthree|three|1.0.0|2 pending-upgrade|interrupted\n")
	assert.Contains(t, text, "four|four|1.0.0|1 deployed|old: never reached\nfive|five|-|not installed|never reached\n")
	assert.Contains(t, text, "three, revision 2 (pending-upgrade): three:2")
	other.runAdvice(text, "settle what the operation left pending")
	assert.Contains(t, other.statusText(), "old: never reached")
}

func TestStatusAfterARemovalThatWasCancelledInAHook(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.createNamespace(e.ns)
	e.openGate()
	e.ok("deploy", e.shop(config("one", "1"), config("two", "1").with(hookJob("backup", "gated", "pre-install,pre-delete", "before-hook-creation")), config("three", "1")))
	e.kubectl("label", "namespace", e.ns, sandbox.GateLabel+"-")
	e.interruptAt([]string{"remove", "shop", "--yes"}, "waiting for Job")
	text := e.otherMachine().withoutDaemon().statusText("--refresh")
	assert.Contains(t, text, "one|one|1.0.0|1 deployed|old: never reached\ntwo|two|1.0.0|1 deployed|old: interrupted\nthree|three|-|not installed|removed\n")
	assert.Contains(t, text, "Job backup (pre-install,pre-delete) is still running")
}

func TestStatusShowsTheImagesAndTheMessageOfEachGeneration(t *testing.T) {
	const password = "hunter2-correct-horse"
	e := newEnv(t).withoutDaemon()
	for version, message := range []string{"Open the shop", "Log in with password=" + password} {
		job := e.otherMachine().withoutDaemon()
		web := app("web", "web:"+strings.Repeat("1", version+1)).with(hookJob("migrate", "ok", "pre-upgrade", "before-hook-creation"))
		job.ok("deploy", job.shop(app("db", "db:1"), web), "-m", message)
	}
	text := e.statusText("--refresh")
	assert.Contains(t, text, "Images:\n|- db: db:1\n|- web: web:11\n")
	assert.Regexp(t, `\|2\|.*\|\(runs now\)\n\|"Log in with password=\[redacted\]"\n\* 1\|.*\n\|"Open the shop"\n\|web: web:1\n`, text)
	assert.NotContains(t, text, "What to do")

	first := e.status().Good[0]
	assert.True(t, first.Default)
	assert.Equal(t, []view.GenerationRelease{
		{Namespace: e.ns, Release: "db", Revision: 1, Images: []string{"db:1"}},
		{Namespace: e.ns, Release: "web", Revision: 1, Images: []string{"web:1"}},
	}, first.Releases)

	e.redeployAsHelm("web")
	assert.Contains(t, e.statusText("--refresh"), "web: web:11\n", "from Helm's record of the other tool's revision")
	assert.Contains(t, e.statusText(), "not known for web; --refresh reads them")
}

func TestStatusAfterARollbackThatFailed(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	version := func(value string) string {
		return e.shop(config("one", value), config("two", value).with(hookJob("undo", "not-found", "pre-rollback", "before-hook-creation")), config("three", value))
	}
	e.ok("deploy", version("1"))
	e.ok("deploy", version("2"))
	e.exits(1, "rollback", "shop", "--yes")

	text := e.otherMachine().withoutDaemon().statusText("--refresh")
	assert.Contains(t, text, "3 deployed|new: rolled back\ntwo|two|1.0.0|3 failed|failed\nthree|three|1.0.0|2 deployed|old: never reached\n")
	assert.Contains(t, text, "Job undo (pre-rollback) has not ended, and its pod is in trouble")
	assert.Regexp(t, `roll back again: decklog rollback shop .*--to 1\n`, text)
}

func TestStatusNamesNoDefaultGenerationAfterAnotherToolsRevision(t *testing.T) {
	for release, want := range map[string]string{"one": "--dry-run", "two": "Another tool has taken two to revision 2"} {
		t.Run(release, func(t *testing.T) {
			e := newEnv(t).withoutDaemon()
			e.ok("deploy", e.shop(config("one", "1"), config("two", "1")))
			e.redeployAsHelm(release)
			e.exits(1, "deploy", e.shop(config("one", "2").with(rejected), config("two", "2")), "--on-failure=keep")
			text := e.statusText()
			assert.Contains(t, text, want)
			assert.NotContains(t, text, "is the default")
		})
	}
}

func TestARetriedRollbackGoesOnToTheSameGeneration(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	charts := func(value string) string {
		return e.shop(config("one", value), config("two", value).with(hookJob("restore", "gated", "pre-rollback", "before-hook-creation")))
	}
	e.ok("deploy", charts("good"))
	e.ok("deploy", charts("bad"))
	e.interruptAt([]string{"rollback", "shop", "--yes"}, "waiting for Job")
	e.openGate()
	assert.Contains(t, e.otherMachine().ok("rollback", "shop", "--yes").stderr, "returns to generation 1")
	assert.Equal(t, "good good", e.value("one")+" "+e.value("two"))
}
