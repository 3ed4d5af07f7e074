package e2e

import (
	"cmp"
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
	assert.Regexp(t, `ConfigMap \S+/one\n! +the rollback would fail: conflict with "kubectl-patch"`, shown)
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

// copyOf returns a component whose ConfigMap has the value of another, which it looks up.
func copyOf(name string) component {
	return component{name: "copy-" + name, objects: configMap("copy-"+name, "{{ dig `data` `value` `` (lookup `v1` `ConfigMap` .Release.Namespace `"+name+"`) }}")}
}

func TestAPreviewMarksAChartThatLooksUpWhatAnEarlierOneChanges(t *testing.T) {
	e := newEnv(t)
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

func TestAPreviewFollowsLookupsThroughHooksAndOtherCharts(t *testing.T) {
	e := newEnv(t)
	source := func(value string) string {
		return e.shop(config("one", value).with(configMap("hooked", value, hook("pre-install,pre-upgrade", "before-hook-creation"))),
			copyOf("one"), copyOf("copy-one"), copyOf("hooked"))
	}
	assert.Contains(t, e.ok("deploy", e.shop(config("one", "1"), config("two", "{{ (lookup `v1` `ConfigMap` `$NS` `one`).data.value }}")), "--dry-run").stderr,
		"/two is not tried")
	e.ok("deploy", source("1"))
	assert.Contains(t, e.ok("diff", source("2")).stdout, "3 releases not fully known")

	e.edit("copy-one", "2")
	assert.Contains(t, e.ok("deploy", source("2"), "--dry-run").stderr, "/copy-one would fail as it renders now")
	e.ok("deploy", source("2"))
}

func TestAPreviewKnowsOfALaterChartThatMountsADroppedClaim(t *testing.T) {
	e := newEnv(t).withStorage()
	const mounting = "---\n{apiVersion: batch/v1, kind: CronJob, metadata: {name: backup}, spec: {schedule: '@yearly', jobTemplate: {spec: {template: {spec: " +
		"{restartPolicy: Never, containers: [{name: c, image: 'backup:1'}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]} } } } } }\n"
	e.ok("deploy", e.shop(config("one", "1").with(claimNamed("data"))))
	next := e.shop(config("one", "2"), config("two", "1").with(mounting))

	assert.NotContains(t, e.ok("diff", next).stdout, "unless", "a claim that stays anyway depends on no workload")
	assert.Contains(t, e.ok("diff", next, "--delete-data").stdout, "unless CronJob "+e.ns+"/backup mounts it by then")
	e.ok("deploy", next, "--delete-data", "--yes")
	assert.Len(t, e.claims(), 1)
}

func TestADryRunFailsOnTheConflictsThatADeployMeets(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.createNamespace(e.ns)
	e.createNamespace(e.state)
	reader := e.reader()
	pods := func(replicas, container string) string {
		return "spec: {replicas: " + replicas + ", selector: {matchLabels: {a: b} }, template: {metadata: {labels: {a: b} }, spec: {containers: [{name: c, image: 'web:1', " + container + "}]} } }"
	}
	const service, limit = "spec: {clusterIP: None, selector: {a: b} }", `{"spec":{"template":{"spec":{"containers":[{"name":"c","resources":{"limits":{"cpu":"1"}}}]}}}}`
	for name, c := range map[string]struct {
		// before and after are the chart's fields, and patch is what somebody does in between.
		kind, before, patch, after string
		exit                       int
	}{
		"edited":       {"ConfigMap", "data: {a: '1'}", `{"data":{"a":"3"}}`, "data: {a: '2'}", 1},
		"agreed":       {"ConfigMap", "data: {a: '1'}", `{"data":{"a":"2"}}`, "data: {a: '2'}", 0},
		"added-to":     {"ConfigMap", "data: {a: '1'}", `{"data":{"b":"3"}}`, "data: {a: '2'}", 0},
		"dropped":      {"ConfigMap", "data: {a: '1'}", `{"data":{"a":"3"}}`, "data: {b: '2'}", 0},
		"begun":        {"ConfigMap", "", `{"data":{"b":"3"}}`, "data: {a: '2'}", 0},
		"data":         {"Secret", "data: {a: MQ==}", `{"data":{"a":"Mw=="}}`, "data: {a: Mg==}", 1},
		"string-data":  {"Secret", "stringData: {a: '1'}", `{"data":{"a":"Mw=="}}`, "stringData: {a: '2'}", 1},
		"whole-map":    {"Service", service, `{"spec":{"selector":{"c":"d"}}}`, service, 1},
		"same-text":    {"Deployment", pods("0", ""), limit, pods("0", "resources: {limits: {cpu: '1'} }"), 0},
		"another-text": {"Deployment", pods("0", ""), limit, pods("0", "resources: {limits: {cpu: 1000m} }"), 0},
		"made-null":    {"Deployment", pods("0", ""), `{"spec":{"replicas":2}}`, pods("null", ""), 0},
	} {
		install := func(fields string, flags ...string) []string {
			version := cmp.Or(map[string]string{"Deployment": "apps/v1"}[c.kind], "v1")
			objects := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s }", version, c.kind, name, fields)
			return append([]string{"install", name, e.chartOf(component{objects: objects}), "-n", e.ns}, flags...)
		}
		e.ok(install(c.before)...)
		patch := []string{"patch", c.kind, name, "-p", c.patch}
		if strings.Contains(c.patch, "replicas") {
			patch = append(patch, "--subresource=scale")
		}
		e.kubectl(patch...)
		reader.exits(c.exit, install(c.after, "--dry-run")...)
		reader.ok(install(c.after, "--dry-run", "--force-conflicts")...)
		e.exits(c.exit, install(c.after, "--dry-run")...)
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
