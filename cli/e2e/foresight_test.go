package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests hold a dry run and a rollback's prompt to what a diff foresees.

func TestAReleaseTooLargeForItsRecordIsForeseen(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	chart := e.chartOf(config("web", "1"))
	noise := make([]byte, 900<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	require.NoError(t, os.WriteFile(filepath.Join(chart, "blob"), noise, 0o600))
	install := []string{"install", "web", chart, "-n", e.ns, "--create-namespace"}

	const tooLarge = "is too large for Helm's record"
	assert.Contains(t, e.ok(append(install, "--diff")...).stdout, tooLarge)
	assert.Contains(t, e.exits(1, append(install, "--dry-run")...).stderr, tooLarge)
	e.exits(1, install...)
	assert.Contains(t, e.failures()[0].Message, tooLarge)
	assert.Empty(t, e.releases())
}

func TestADryRunNamesAllThatADiffCallsDataLoss(t *testing.T) {
	e := newEnv(t).withStorage()
	scratch := claim(hook("pre-install,pre-upgrade", "before-hook-creation"))
	e.ok("deploy", e.shop(config("one", "1").with(scratch+widgetCRD)))
	next := e.shop(config("one", "2").with(scratch))

	for _, command := range [][]string{{"diff", next}, {"deploy", next, "--dry-run"}} {
		shown := e.job().ok(append(command, "--delete-data")...).stdout
		assert.Contains(t, shown, "every Widget in the cluster goes with it", command)
		assert.Contains(t, shown, "stored data; the hook's delete policy replaces it", command)
	}
	assert.Len(t, e.claims(), 1)
}

func TestARollbackWarnsOfWhatWouldFailIt(t *testing.T) {
	e := newEnv(t)
	const fixed = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed}, immutable: %t, data: {a: %q} }\n"
	e.ok("deploy", e.shop(config("one", "1").with(fmt.Sprintf(fixed, false, "1"))))
	e.ok("deploy", e.shop(config("one", "2").with(fmt.Sprintf(fixed, true, "2"))))
	e.edit("one", "edited")

	shown := e.job().exits(1, "rollback", "shop", "--dry-run").stdout
	assert.Regexp(t, `ConfigMap \S+/fixed\n! +IMMUTABLE: .* so the rollback would fail`, shown)
	assert.Regexp(t, `ConfigMap \S+/one\n! +the rollback would fail: others have changed`, shown)
	e.exits(1, "rollback", "shop", "--yes")
}

func TestARollbackThatWouldOverwriteAnothersObjectChangesNothing(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(configMap("db", "chart"))))
	e.ok("deploy", e.shop(config("one", "2"), config("added", "2")))
	e.apply(configMap("db", "hand-made"))

	for _, flag := range []string{"--dry-run", "--yes"} {
		assert.Contains(t, e.job().exits(2, "rollback", "shop", "--force-conflicts", flag).stderr, "/db exists and is not the release's")
	}
	assert.Equal(t, []string{"hand-made", "2", "2"}, []string{e.value("db"), e.value("one"), e.value("added")})
}

func TestAPreviewSeesWhatEarlierChartsWouldDo(t *testing.T) {
	e := newEnv(t)
	shared := configMap("shared", "")
	both := e.shop(config("one", "1").with(shared), config("two", "1").with(shared))
	assert.Contains(t, e.exits(1, "deploy", both, "--dry-run").stderr, "belongs to release "+e.ns+"/one")

	defining, using := config("one", "1").with(widgetCRD), config("two", "1").with(widget("{}"))
	e.ok("deploy", e.shop(defining, config("two", "1")))
	assert.Contains(t, e.exits(1, "deploy", e.shop(config("one", "1"), using), "--dry-run").stderr, "an earlier step deletes the CRD of Widget")
	assert.Contains(t, e.exits(1, "deploy", e.shop(using), "--prune", "--dry-run").stderr, "would also delete Widget")

	e.ok("deploy", e.shop(defining, using))
	assert.NotContains(t, e.ok("diff", e.shop(config("two", "1")), "--prune").stdout, "would fail")
	e.ok("deploy", e.shop(config("two", "1")), "--prune", "--yes")
}

func TestAPreviewMarksAChartThatLooksUpWhatAnEarlierOneChanges(t *testing.T) {
	e := newEnv(t)
	copyOf := func(name string) component {
		return component{name: "copy-" + name, objects: configMap("copy-"+name, "{{ dig `data` `value` `` (lookup `v1` `ConfigMap` .Release.Namespace `"+name+"`) }}")}
	}
	source := func(value string) string {
		return e.shop(config("one", value), config("two", "1"), copyOf("one"), copyOf("two"))
	}
	e.ok("deploy", source("1"))
	assert.NotContains(t, e.ok("diff", source("1"), "--exit-code").stdout, "looks up")

	for _, command := range [][]string{{"diff", source("2")}, {"deploy", source("2"), "--dry-run"}} {
		shown := e.job().ok(command...)
		assert.Contains(t, shown.stdout+shown.stderr, "it looks up ConfigMap "+e.ns+"/one, which an earlier chart changes", command)
		assert.Equal(t, 1, strings.Count(shown.stdout+shown.stderr, "looks up"), command)
	}
	e.ok("deploy", source("2"))
	assert.Equal(t, "2", e.value("copy-one"))
}

func TestAPreviewKnowsOfALaterChartThatMountsADroppedClaim(t *testing.T) {
	e := newEnv(t).withStorage()
	const mounting = "---\n{apiVersion: batch/v1, kind: CronJob, metadata: {name: backup}, spec: {schedule: '@yearly', jobTemplate: {spec: {template: {spec: " +
		"{restartPolicy: Never, containers: [{name: c, image: 'backup:1'}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]} } } } } }\n"
	e.ok("deploy", e.shop(config("one", "1").with(claimNamed("data"))))
	next := e.shop(config("one", "2"), config("two", "1").with(mounting))

	assert.Contains(t, e.ok("diff", next, "--delete-data").stdout, "unless CronJob "+e.ns+"/backup mounts it by then")
	e.ok("deploy", next, "--delete-data", "--yes")
	assert.Len(t, e.claims(), 1)
}

func TestAReadersDryRunFailsOnTheConflictsThatTheServerFinds(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.createNamespace(e.ns)
	e.createNamespace(e.state)
	reader := e.reader()
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: %%s}, %s}"
	for name, c := range map[string]struct {
		// before and after have a verb for the object's name. patch is what somebody does in between.
		before, patch, after string
		exit                 int
	}{
		"edited":      {configMap("%s", "1"), `{"data":{"value":"3"}}`, configMap("%s", "2"), 1},
		"agreed":      {configMap("%s", "1"), `{"data":{"value":"2"}}`, configMap("%s", "2"), 0},
		"added-to":    {configMap("%s", "1"), `{"data":{"other":"3"}}`, configMap("%s", "2"), 0},
		"dropped":     {configMap("%s", "1"), `{"data":{"value":"3"}}`, "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}", 0},
		"data":        {fmt.Sprintf(secret, "data: {a: MQ==}"), `{"data":{"a":"Mw=="}}`, fmt.Sprintf(secret, "data: {a: Mg==}"), 1},
		"string-data": {fmt.Sprintf(secret, "stringData: {a: '1'}"), `{"data":{"a":"Mw=="}}`, fmt.Sprintf(secret, "stringData: {a: '2'}"), 0},
	} {
		install := func(objects string, flags ...string) []string {
			return append([]string{"install", name, e.chartOf(component{name: name, objects: fmt.Sprintf(objects, name)}), "-n", e.ns}, flags...)
		}
		e.ok(install(c.before)...)
		kind := "configmap"
		if strings.Contains(c.before, "Secret") {
			kind = "secret"
		}
		e.kubectl("patch", kind, name, "--type=merge", "-p", c.patch)
		reader.exits(c.exit, install(c.after, "--dry-run")...)
		reader.ok(install(c.after, "--dry-run", "--force-conflicts")...)
		e.exits(c.exit, install(c.after)...)
	}
}

func TestALookedUpSecretStaysMaskedInLaterCommands(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1")))
	e.apply("{apiVersion: v1, kind: Secret, metadata: {name: outside}, stringData: {word: LookedUp12345}}")
	e.ok("deploy", e.shop(config("one", "x {{ (lookup `v1` `Secret` .Release.Namespace `outside`).data.word | b64dec }}")))
	require.Equal(t, "x LookedUp12345", e.value("one"))

	shown := e.job().ok("rollback", "shop", "--dry-run").stdout
	e.edit("one", "edited")
	shown += e.job().ok("drift", "shop").stdout
	assert.NotContains(t, shown, "LookedUp12345")
	assert.Equal(t, 2, strings.Count(shown, "x [redacted]"), shown)
}
