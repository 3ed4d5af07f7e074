package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

// job returns a home for one command, as a CI job has.
func (e *env) job() *env { return e.otherMachine().withoutDaemon() }

func TestRollbackGoesToTheLastStateThatDiffers(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	good, bad := e.shop(config("one", "good")), e.shop(config("one", "bad"))
	e.job().ok("deploy", good)
	e.job().ok("deploy", good)
	assert.Contains(t, e.exits(2, "rollback", "shop", "--yes").stderr, "no earlier generation of shop differs")
	assert.Contains(t, e.exits(2, "rollback", "shop", "--yes", "--to=1").stderr, "would change nothing")

	e.job().ok("deploy", bad)
	for i := range 10 {
		e.job().ok("deploy", bad, fmt.Sprint("--force=", i%2 == 0), "--history-max=2")
	}
	assert.Len(t, e.releases()["one"], 3, "the newest two, and the good one")
	assert.Contains(t, e.job().ok("rollback", "shop", "--yes").stderr, "returns to generation 1")
	assert.Equal(t, "good", e.value("one"))
}

// randomObject makes a chart render differently each time.
var randomObject = configMap("random", "{{ randAlphaNum 9 }}")

func TestRollbackTakesTheSameInputsForOneState(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	chart := config("one", "###ZARF_VAR_WORD###").with(randomObject + configMap("hook-{{ .Release.Revision }}", "", hook("pre-upgrade", "hook-succeeded")))
	deploy := func(word string) {
		e.job().ok("deploy", e.declaring(e.shop(chart), "variables: [{name: WORD}]"), "--set", "WORD="+word, "--history-max=2")
	}
	deploy("good")
	for range 11 {
		deploy("bad")
	}
	assert.Contains(t, e.job().ok("rollback", "shop", "--yes").stderr, "returns to generation 1")
	assert.Equal(t, "good", e.value("one"))

	deploy("good")
	e.job().ok("rollback", "shop", "--yes")
	assert.Equal(t, "bad", e.value("one"), "a rollback's revision has the inputs of the one that it repeats")
}

// Each install has a new version and random output. What else makes no new state is a unit table, in package history.
func TestRollbackTakesTheSameObjectsForOneState(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	labelled := configMap("labelled", "", `labels: {helm.sh/chart: "shop-{{ .Chart.Version }}"}`)
	install := func(build int, word string) {
		job := e.job()
		job.ok(job.installFiles(map[string]string{
			"Chart.yaml":        fmt.Sprintf("{apiVersion: v2, name: shop, version: 1.0.%d}", build),
			"templates/cm.yaml": configMap("shop", word) + labelled + randomObject,
		}, "--history-max=2", "--set", "build=same")...)
	}
	install(0, "good")
	for build := range 11 {
		install(build+1, "bad")
	}
	assert.Contains(t, e.job().ok("rollback", "shop", "--yes").stderr, "returns to generation 1")
	assert.Equal(t, "good", e.value("shop"))
}

func TestRollbackDoesNotPassOverAHotfixUnasked(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("shop", "old")))
	e.helmUpgrade(config("shop", "hotfix"), nil)
	for range 3 {
		e.job().ok("deploy", e.shop(config("shop", "bad")), "--force", "--force-conflicts", "--history-max=1")
	}
	assert.Contains(t, e.job().exits(2, "rollback", "shop", "--yes").stderr, "`helm rollback shop 2 -n "+e.ns+"`, or go past it with --to 1")
	assert.Equal(t, "bad", e.value("shop"))
	e.job().ok("rollback", "shop", "--yes", "--to=1")
	assert.Equal(t, "old", e.value("shop"))
}

func TestRollbackTellsStatesApartByWhatAPostRendererDid(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	for _, word := range []string{"good", "bad", "bad"} {
		program := e.write("replace", "#!/bin/sh\nsed s/rendered/"+word+"/\n")
		require.NoError(t, os.Chmod(program, 0o700))
		e.job().ok(e.install("shop", config("shop", "rendered").with(randomObject), "--post-renderer", program)...)
	}
	e.job().ok("rollback", "shop", "--yes")
	assert.Equal(t, "good", e.value("shop"))
}

func TestFailedDeploysDoNotTrimTheLastGoodState(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.job().ok("deploy", e.shop(config("one", "old"), config("two", "old")))
	e.job().ok("deploy", e.shop(config("one", "good"), config("two", "good")))
	for i := range 3 {
		e.job().exits(1, "deploy", e.shop(config("one", fmt.Sprint(i)), config("two", "bad").with(rejected)), "--history-max=2")
	}
	e.ok("rollback", "shop", "--yes")
	assert.Equal(t, []string{"good", "good"}, []string{e.value("one"), e.value("two")})

	// This failure is reverted, so the good state runs already, and an older one must not take its place.
	e.job().exits(1, "deploy", e.shop(config("one", "good"), config("two", "bad").with(rejected)))
	revisions := e.releases()
	e.ok("rollback", "shop", "--yes")
	e.expect(events.PhaseReady, events.ReasonRolledBack)
	assert.Equal(t, revisions, e.releases())
}

func TestRollbackChoosesNoStateThatNobodySawHealthy(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	chart := filepath.Dir(e.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"))
	install := func(code int, image, more string) result {
		e.write("web/templates/objects.yaml", app("one", image).objects+more)
		return e.job().exits(code, "install", "shop", chart, "-n", e.ns, "--create-namespace", "--on-failure=revert")
	}
	install(0, "not-found", "")
	assert.Contains(t, install(1, "never-ready", rejected).stdout, "is back at revision 1, which nobody has seen healthy")
	install(0, "good", "")
	assert.Contains(t, e.job().exits(2, "rollback", "shop", "--yes").stderr, "no earlier generation of shop was seen healthy")

	e.kubectl("rollout", "status", "deployment/one", "-n", e.ns)
	install(0, "not-found", "")
	install(0, "never-ready", "")
	said := e.job().ok("rollback", "shop", "--yes").stderr
	assert.Contains(t, said, "nobody saw healthy: 4")
	assert.Contains(t, said, "returns to generation 3")
	assert.Equal(t, "good", e.value("one"))
}

func TestRollbackOfSomeComponentsAndItsDryRun(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1"), config("two", "1")))
	added := config("three", "2").withOnRemove("{after: [" + note("three") + "]}")
	e.ok("deploy", e.shop(config("one", "2"), config("two", "2"), added))
	e.ok("deploy", e.shop(config("one", "2"), config("two", "3"), added))

	fresh, secret := e.job(), e.secret()
	assert.Regexp(t, `(?s)would return to generation 2.*roll back \S+/two.*- +data.value: "3".*\+ +data.value: "2"`, fresh.ok("rollback", "shop", "--dry-run").stdout)
	preview := decode[view.Diff](e, fresh.ok("rollback", "shop", "--dry-run", "--components", "*,-two", "-o", "json").stdout)
	assert.Equal(t, 1, preview.To.Number)
	require.Len(t, preview.Releases, 2)
	assert.Equal(t, []diff.Action{diff.Remove, diff.Upgrade}, []diff.Action{preview.Releases[0].Action, preview.Releases[1].Action})
	assert.Len(t, preview.Commands, 1)
	assert.Empty(t, fresh.export("--all-clusters"))
	assert.Equal(t, secret, e.secret())

	assert.Contains(t, fresh.exits(2, "rollback", "shop", "--yes", "--components=").stderr, "--components is empty")
	fresh.ok("rollback", "shop", "--yes", "--components", "one")
	assert.Equal(t, "returned one to generation 1", fresh.status().Message)
	assert.Equal(t, []string{"1", "3", "2"}, []string{e.value("one"), e.value("two"), e.value("three")})
	assert.NotContains(t, fresh.ok("status", "shop").stdout, "dropped")

	e.ok("rollback", "shop", "--yes", "--components", "three")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded", "two Succeeded: two=Succeeded"}, e.recorded())
	assert.Equal(t, []string{"three"}, e.notes())
}

func TestDryRunOfARollbackSaysWhichDataStays(t *testing.T) {
	e := newEnv(t).withStorage()
	e.ok("deploy", e.shop(config("one", "1")))
	e.ok("deploy", e.shop(config("one", "2").with(claimNamed("data")+configMap("added", ""))))
	shown := e.job().ok("rollback", "shop", "--dry-run").stdout
	assert.Contains(t, shown, "PersistentVolumeClaim "+e.ns+"/data stays")
	assert.Contains(t, shown, "- ConfigMap "+e.ns+"/added")
	assert.Contains(t, e.ok("rollback", "shop", "--dry-run", "--delete-data").stdout, "DATA LOSS")
	assert.Len(t, e.claims(), 1)
}
