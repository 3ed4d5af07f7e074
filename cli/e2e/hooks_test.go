package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/view"
)

// claim is a PersistentVolumeClaim named data. It takes more fields for the metadata.
func claim(metadata ...string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data, %s}\n"+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } }\n", strings.Join(metadata, ", "))
}

// hook is the metadata that makes an object a hook.
func hook(on, deletePolicy string) string {
	return fmt.Sprintf("annotations: {helm.sh/hook: %q, helm.sh/hook-delete-policy: %q}", on, deletePolicy)
}

const generatedPassword = `---
{apiVersion: v1, kind: Secret, metadata: {name: password, annotations: {helm.sh/hook: pre-install} }, stringData: {word: {{ randAlpha 16 }} } }
`

// install returns the command line that installs a component's chart as a release of that name.
func (e *env) install(release string, c component, flags ...string) []string {
	return append([]string{"install", release, filepath.Join(e.shop(c), c.name), "-n", e.ns, "--create-namespace"}, flags...)
}

// byDeployAndInstall runs a test with each of the commands that make a release.
func byDeployAndInstall(t *testing.T, test func(e *env, apply func(c component) []string)) {
	t.Parallel()
	t.Run("deploy", func(t *testing.T) {
		e := newEnv(t)
		test(e, func(c component) []string { return []string{"deploy", e.source(c.name, c)} })
	})
	t.Run("install", func(t *testing.T) {
		e := newEnv(t)
		test(e, func(c component) []string { return e.install(c.name, c, "--wait") })
	})
}

func TestClaimThatIsAHookOutlivesUpgradesAndRemoval(t *testing.T) {
	byDeployAndInstall(t, func(e *env, apply func(component) []string) {
		data := claim(hook("pre-install,pre-upgrade", "hook-failed"))
		e.ok(apply(config("shop", "1").with(data + generatedPassword))...)
		first := e.uid("pvc/data")

		upgrade := e.ok(apply(config("shop", "2").with(data + generatedPassword))...)
		assert.Contains(e, upgrade.stderr, "kubectl delete persistentvolumeclaim/data -n "+e.ns)
		assert.Equal(e, first, e.uid("pvc/data"))

		for _, policy := range []string{"hook-failed", "before-hook-creation"} {
			other := e.exits(1, apply(config("other", "1").with(claim(hook("pre-install", policy))))...)
			assert.Contains(e, other.stdout, "PersistentVolumeClaim "+e.ns+"/data already exists")
		}
		e.ok("remove", "other", "--yes")
		assert.Equal(e, first, e.uid("pvc/data"), "another release neither replaces nor removes it")

		kept := strings.Join(e.removeKeeping(), "\n")
		assert.Contains(e, kept, "PersistentVolumeClaim "+e.ns+"/data (")
		assert.Contains(e, kept, "Secret "+e.ns+"/password (")
		assert.Equal(e, first, e.uid("pvc/data"))
		assert.Equal(e, []string{"secret/password"}, e.objects())
	})
}

func TestHookReplacesNothingThatIsNoHook(t *testing.T) {
	e := newEnv(t)
	e.createNamespace(e.ns)
	e.apply(configMap("theirs", "by hand"))
	r := e.exits(1, "deploy", e.shop(config("one", "1").with(configMap("theirs", "a hook", hook("pre-install", "before-hook-creation")))))
	assert.Contains(t, r.stdout, "ConfigMap "+e.ns+"/theirs already exists")
	e.ok("remove", "shop", "--yes")
	assert.Equal(t, "by hand", e.value("theirs"))
}

func TestJobThatItsPolicyKeepsIsNeitherReplacedNorTakenForANewRun(t *testing.T) {
	e := newEnv(t)
	migrate := hookJob("migrate", "ok", "pre-install,pre-upgrade", "hook-failed")
	e.ok("deploy", e.shop(config("one", "1").with(migrate)))
	first, next := e.uid("job/migrate"), e.shop(config("one", "2").with(migrate))

	for range 2 {
		assert.Contains(t, e.exits(1, "deploy", next, "--on-failure=keep").stdout, "kubectl delete job.batch/migrate -n "+e.ns)
	}
	assert.Equal(t, first, e.uid("job/migrate"))
	e.kubectl("delete", "job/migrate")
	e.ok("deploy", next)
}

func TestRetryOfAFailedInstallIsAnUpgrade(t *testing.T) {
	byDeployAndInstall(t, func(e *env, apply func(component) []string) {
		chart := component{name: "shop", objects: claim(hook("pre-install", "before-hook-creation")) + generatedPassword +
			configMap("welcome", "", hook("post-install", "before-hook-creation")) + configMap("mode", "{{ .Release.IsUpgrade }}")}
		e.exits(1, apply(chart.with(rejected))...)
		before := []string{e.uid("pvc/data"), e.uid("secret/password")}
		assert.Empty(e, e.uid("configmap/welcome"))

		e.ok(apply(chart)...)
		assert.Equal(e, before, []string{e.uid("pvc/data"), e.uid("secret/password")})
		assert.Equal(e, []string{"superseded", "deployed"}, e.releases()["shop"])
		assert.Equal(e, "true", e.value("mode"))
		assert.NotEmpty(e, e.uid("configmap/welcome"), "the install hook that never ran has run")
	})
}

func TestRetryRunsOnlyTheInstallHooksThatNeverCompleted(t *testing.T) {
	e := newEnv(t)
	chart := func(image string) string {
		return e.shop(config("one", "{{ .Release.IsInstall }}").with(claim(hook("pre-install", "before-hook-creation")) + generatedPassword +
			hookJob("prepare", "ok", "pre-install", "before-hook-creation") + hookJob("seed", image, "pre-install", "before-hook-creation")))
	}
	completed := func() []string { return []string{e.uid("pvc/data"), e.uid("secret/password"), e.uid("job/prepare")} }
	e.exits(1, "deploy", chart("crash-loop"))
	before, failed := completed(), e.uid("job/seed")
	assert.NotContains(t, before, "")

	e.otherMachine().ok("deploy", chart("ok"))
	assert.Equal(t, before, completed())
	assert.NotEqual(t, failed, e.uid("job/seed"))
	assert.Equal(t, "true", e.value("one"))
}

func TestHookThatAKillLeftRunningIsWaitedFor(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(hookJob("backup", "gated", "pre-delete", "before-hook-creation")+
		hookJob("archive", "gated", "pre-delete", "none"))))
	e.start("remove", "shop", "--yes").awaitSaying("waiting for Job " + e.ns + "/archive").kill()
	e.openGate()
	e.awaitPhase("Removed")
	e.expectNothingLeft()
}

func TestInstallMarksNoHookInARollbackOrARemoval(t *testing.T) {
	e := newEnv(t)
	hooks := configMap("back", "", hook("pre-rollback", "before-hook-creation")) + configMap("bye", "", hook("post-delete", "hook-failed"))
	e.ok(e.install("shop", config("one", "1").with(hooks))...)
	e.ok(e.install("shop", config("one", "2").with(hooks))...)
	e.ok("rollback", "shop", "--yes")
	assert.NotContains(t, e.kubectl("get", "configmap/back", "-o", "yaml"), "decklog.dev")

	e.otherMachine().ok("remove", "shop", "--yes")
	assert.NotContains(t, e.kubectl("get", "configmap/bye", "-o", "yaml"), "decklog.dev")
	assert.Equal(t, []string{"configmap/bye"}, e.objects(), "its policy keeps it, as Helm would")
}

func TestClaimThatARemovalKeptServesTheNextInstall(t *testing.T) {
	e := newEnv(t)
	install := e.install("shop", config("one", "1").with(claim(hook("pre-install", "hook-failed"))))
	e.ok(install...)
	first := e.uid("pvc/data")
	e.ok("remove", "shop", "--yes")
	e.ok(install...)
	assert.Equal(t, first, e.uid("pvc/data"))
}

func TestInstallHookGoesAfterItsRevisionWasTrimmed(t *testing.T) {
	e := newEnv(t)
	for _, value := range []string{"1", "2", "3", "4"} {
		e.ok(e.install("shop", config("one", value).with(hookJob("seed", "ok", "post-install", "hook-failed")), "--history-max=1")...)
	}
	assert.Len(t, e.releases()["shop"], 3, "the newest, and two for a rollback")
	_, err := e.helmStorage().Get("shop", 1)
	assert.Error(t, err, "the revision that ran the hook is trimmed")
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

func TestNoHookPolicyDeletesAClaim(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"before-hook-creation", "hook-succeeded"} {
		t.Run(policy, func(t *testing.T) {
			e := newEnv(t)
			version := func(value string) string {
				return e.shop(config("one", value).with(claim(hook("pre-install,pre-upgrade", policy))))
			}
			e.ok("deploy", version("1"))
			first := e.uid("pvc/data")
			assert.NotEmpty(t, first)
			upgrade := decode[view.Outcome](e, e.ok("deploy", version("2"), "-o", "json").stdout)
			assert.Contains(t, strings.Join(upgrade.Kept, "\n"), "PersistentVolumeClaim "+e.ns+"/data (stored data")
			assert.Equal(t, first, e.uid("pvc/data"))

			assert.Contains(t, e.ok("deploy", version("3"), "--delete-data").stderr, "deleting PersistentVolumeClaim "+e.ns+"/data")
			assert.NotEqual(t, first, e.uid("pvc/data"))
		})
	}
}

func TestHookThatOwnsAClaimIsNotReplaced(t *testing.T) {
	e := newEnv(t)
	anchor := configMap("anchor", "", hook("pre-install,pre-upgrade", "before-hook-creation"))
	e.ok("deploy", e.shop(config("one", "1").with(anchor)))
	first := e.uid("configmap/anchor")
	e.apply(claim("ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: anchor, uid: " + first + "}]"))
	assert.Contains(t, e.ok("deploy", e.shop(config("one", "2").with(anchor))).stdout, "it holds the stored data of PersistentVolumeClaim")
	assert.Equal(t, first, e.uid("configmap/anchor"))
}

func TestSharedHookGoesWithTheLastReleaseThatUsesIt(t *testing.T) {
	byDeployAndInstall(t, func(e *env, apply func(component) []string) {
		shared := configMap("shared", "", hook("pre-install", "before-hook-creation"))
		e.ok(apply(config("green", "1").with(shared))...)
		e.ok(apply(config("blue", "1").with(shared))...)
		first := e.uid("configmap/shared")

		removal := e.otherMachine().ok("remove", "blue", "--yes")
		assert.Contains(e, removal.stdout, "release "+e.ns+"/green uses this hook too")
		assert.Equal(e, first, e.uid("configmap/shared"))
		e.ok("remove", "green", "--yes")
		assert.Empty(e, e.objects())
	})
}

func TestLostHooksAreMadeAgain(t *testing.T) {
	byDeployAndInstall(t, func(e *env, apply func(component) []string) {
		command := apply(config("shop", "1").with(configMap("always", "", hook("pre-install,pre-upgrade", "before-hook-creation")) +
			configMap("once", "{{ .Release.Name }}", hook("post-install", "before-hook-creation")) +
			configMap("passing", "", hook("pre-install,pre-upgrade", "hook-succeeded"))))
		e.ok(command...)
		assert.Contains(e, e.ok(command...).stdout, "unchanged.")
		for _, lost := range []string{"configmap/always", "configmap/once"} {
			e.kubectl("delete", lost)
			assert.NotContains(e, e.ok(command...).stdout, "unchanged.")
			assert.Equal(e, []string{"configmap/always", "configmap/once", "configmap/shop"}, e.objects())
		}
	})
}

func TestLostHookComesBackWithItsFirstPassword(t *testing.T) {
	e := newEnv(t)
	source := e.shop(config("one", "1").with(generatedPassword))
	e.ok("deploy", source)
	first := e.jsonpath("secret/password", "{.data.word}")
	e.kubectl("delete", "secret/password")
	e.ok("deploy", source)
	assert.Equal(t, first, e.jsonpath("secret/password", "{.data.word}"))
}
