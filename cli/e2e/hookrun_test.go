package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/cli/internal/sandbox"
)

const stillGoing = "an earlier run of the hook is still going"

// countWrites counts the requests with a verb that were made for a resource in the test's namespace.
func (e *env) countWrites(verb, resource string) int {
	writes, err := e.cluster.Writes(func(w sandbox.Write) bool {
		return w.Verb == verb && w.Resource.Resource == resource && w.Namespace == e.ns
	})
	require.NoError(e, err)
	return len(writes)
}

// killDuringHook leaves the pod of an upgrade's hook at work, and has the upgrade undone.
func (e *env) killDuringHook(source string) {
	e.withoutDaemon().ok("deploy", e.shop(config("one", "1")))
	deploy := e.start("deploy", source)
	e.await("the hook to run", func() bool {
		return slices.ContainsFunc(e.pods(), func(p corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning })
	})
	deploy.kill()
	e.ok("recover")
}

func TestRetryTakesTheResultOfAHookThatIsStillWorking(t *testing.T) {
	t.Parallel()
	job := func(on, policy string) string { return hookJob("migrate", "gated", on, policy) }
	for name, c := range map[string]struct {
		hooks      string
		jobs, left int
	}{
		"the default policy":  {hooks: job("pre-upgrade", "before-hook-creation"), jobs: 1, left: 1},
		"deleted either way":  {hooks: job("post-upgrade", "'hook-succeeded,hook-failed'"), jobs: 1},
		"after another Job":   {hooks: hookJob("backup", "ok", "pre-upgrade", "hook-succeeded") + job("pre-upgrade", "hook-succeeded"), jobs: 2},
		"with generated name": {hooks: strings.Replace(job("pre-upgrade", "hook-succeeded"), "name: migrate", "generateName: migrate-", 1), jobs: 1},
		"named by revision": {hooks: hookJob("backup-{{ .Release.Revision }}", "ok", "pre-upgrade", "hook-succeeded") +
			hookJob("migrate-{{ .Release.Revision }}", "gated", "pre-upgrade", "before-hook-creation"), jobs: 2, left: 1},
		"in a random chart": {hooks: job("pre-upgrade", "before-hook-creation") + randomObject, jobs: 1, left: 1},
		"a Pod": {hooks: "---\n{apiVersion: v1, kind: Pod, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade} },\n" +
			" spec: {restartPolicy: Never, containers: [{name: main, image: gated}]} }\n"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			next := config("one", "2").with(c.hooks + configMap("a-script", "", hook("pre-upgrade", "before-hook-creation")))
			e.killDuringHook(e.shop(next))
			script, pods := e.uid("configmap/a-script"), e.countWrites("create", "pods")

			retry := e.otherMachine().start("deploy", e.shop(next)).awaitSaying(stillGoing)
			assert.Equal(t, script, e.uid("configmap/a-script"), "what the run may use stays")
			e.openGate()
			retry.exits(0)
			assert.Equal(t, "2", e.value("one"))
			assert.Equal(t, pods, e.countWrites("create", "pods"))
			assert.Equal(t, c.jobs, e.countWrites("create", "jobs"))
			assert.Len(t, e.names("job.batch"), c.left)
		})
	}
}

func TestRetryFailsWithTheHookThatItWaitedFor(t *testing.T) {
	e := newEnv(t)
	next := e.shop(config("one", "2").with(hookJob("migrate", "gated", "pre-upgrade", "before-hook-creation")))
	e.killDuringHook(next)
	assert.Contains(t, e.exits(1, "deploy", next, shortTimeout).stdout, "kubectl delete job.batch/migrate")

	retry := e.start("deploy", next).awaitSaying(stillGoing)
	e.kubectl("patch", "job/migrate", "-p", `{"spec":{"activeDeadlineSeconds":1}}`)
	assert.Contains(t, retry.exits(1).stdout, "the job failed: DeadlineExceeded")
	assert.Equal(t, 1, e.countWrites("create", "jobs"))
	assert.Equal(t, "1", e.value("one"))
}

func TestChangedHookRunsOnceTheOldOneHasEnded(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"migrate", "renamed"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.killDuringHook(e.shop(config("one", "2").with(hookJob("migrate", "gated", "pre-upgrade", "before-hook-creation"))))
			retry := e.start("deploy", e.shop(config("one", "2").with(hookJob(name, "newer", "pre-upgrade", "before-hook-creation")))).awaitSaying(stillGoing)
			assert.Equal(t, 1, e.countWrites("create", "jobs"))
			e.openGate()
			retry.exits(0)
			assert.Equal(t, "newer", e.jsonpath("job/"+name, "{.spec.template.spec.containers[0].image}"))
		})
	}
}

func TestRollbackStartsNoHookBesideOneThatIsWorking(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	version := func(value, image string) string {
		return e.shop(config("one", value).with(hookJob("migrate-{{ .Release.Revision }}", image, "pre-upgrade,pre-rollback", "before-hook-creation")))
	}
	e.ok("deploy", version("1", "ok"))
	e.interruptAt([]string{"deploy", version("2", "gated"), "--on-failure=keep"}, "waiting for Job")

	rollback := e.start("rollback", "shop", "--yes").awaitSaying(stillGoing)
	assert.Equal(t, 1, e.countWrites("create", "jobs"))
	e.openGate()
	rollback.exits(0)
	assert.Equal(t, 2, e.countWrites("create", "jobs"))
}

func TestHookThatNeverStartedIsReplaced(t *testing.T) {
	byDeployAndInstall(t, func(e *env, apply func(component) []string) {
		chart := func(image string) component {
			return config("shop", "1").with(hookJob("migrate", image, "pre-install", "hook-succeeded"))
		}
		e.exits(1, apply(chart("not-found"))...)
		e.otherMachine().ok(apply(chart("ok"))...)
		assert.Equal(e, []string{"configmap/shop"}, e.objects())
	})
}
