package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

// serving answers on port 8080, and is probed on another or the same.
func serving(probed string) pod {
	return pod{script: "httpd -p 8080; " + idle, container: "readinessProbe: {tcpSocket: {port: " + probed + "}, periodSeconds: 1}"}
}

func (e *env) expectReadyPods(count int) {
	e.Helper()
	pods := e.pods()
	require.Len(e, pods, count)
	for _, p := range pods {
		assert.True(e, p.Status.ContainerStatuses[0].Ready, p.Name)
	}
}

func TestNodeStatefulSetWithAWrongProbeIsReverted(t *testing.T) {
	e := onNode(t)
	e.ok(e.deploying(serving("8080").in("StatefulSet", "replicas: 2"))...)
	first := e.pods()[0].UID
	r := e.exits(1, e.deploying(serving("81").in("StatefulSet", "replicas: 2"), "--timeout=35s")...)

	e.expect(events.PhaseFailed, events.ReasonTimeout)
	e.expectCause(r, `timed out .* pod \S+/web-1, container main, image \S+: Unhealthy: Readiness probe failed: dial tcp \S+:81: `)
	assert.Contains(t, r.stdout, "is back at revision 1")
	e.expectReadyPods(2)
	assert.Equal(t, first, e.pods()[0].UID, "the healthy pod is left alone")
}

func TestNodeStatefulSetWithAWrongProbeIsFixed(t *testing.T) {
	e := onNode(t)
	e.interruptAt(e.deploying(serving("81").in("StatefulSet", "replicas: 2")), "Readiness probe failed")
	assert.Contains(t, e.ok(e.deploying(serving("8080").in("StatefulSet", "replicas: 2"))...).stderr, "web-0: HoldsUpRollout")
	e.expectReadyPods(2)
}

func TestNodeAnEvictedPodIsReplaced(t *testing.T) {
	e := onNode(t)
	greedy := pod{
		script:    `test -n "$FIXED" || dd if=/dev/zero of=/scratch/file bs=1M count=2; ` + idle,
		container: onceFixed + ", volumeMounts: [{name: scratch, mountPath: /scratch}]", spec: "volumes: [{name: scratch, emptyDir: {sizeLimit: 1Mi} }]",
	}
	deploy := e.start(e.deploying(greedy.in("Deployment"), "--grace=1ms")...)
	e.awaitContainer("runs", func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
	e.fix()
	deploy.exits(0)
	assert.Contains(t, e.kubectl("get", "pods", "-o", "jsonpath={.items[*].status.reason}"), "Evicted")
}

// The kubelet restarts the container at once, and then after 10 s and 20 s.
func TestNodeGraceWaitsForTheKubeletsNextTry(t *testing.T) {
	e := onNode(t)
	deploy := e.start(e.deploying(pod{script: `test -n "$FIXED" || exit 1; ` + idle, container: onceFixed}.in("Deployment"), "--grace=28s")...)
	e.awaitContainer("has crashed three times", func(c corev1.ContainerStatus) bool { return c.RestartCount >= 2 && c.State.Running == nil })
	e.fix()
	assert.Contains(t, deploy.exits(0).stderr, "has cleared")
}

func TestNodeAContainerThatKeepsExitingWithZeroFails(t *testing.T) {
	e := onNode(t)
	r := e.exits(1, e.deploying(pod{script: "echo nothing to do", container: onceFixed}.in("Deployment"), "--grace=5s")...)
	e.expectCause(r, `not cured within the grace of 5s: pod .*CrashLoopBackOff: exit code 0 \(Completed\)`)
	assert.Contains(t, r.stderr, "| nothing to do")
}

func TestNodeMinReadyCatchesALateCrash(t *testing.T) {
	e := onNode(t)
	health := func() *view.Health {
		return decode[view.Package](e, e.ok("status", "shop", "--refresh", "-o", "json").stdout).Health
	}
	crashing := pod{script: "sleep 3; exit 7"}.in("Deployment")
	e.ok(e.deploying(crashing)...)
	e.awaitContainer("has restarted", func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
	assert.Regexp(t, `(?s)Ready.*1 object unhealthy now.*Deployment \S+/web .*pod \S+, container main, .*exit code 7`, e.ok("status", "shop", "--refresh").stdout)
	assert.False(t, health().Healthy)

	e.expectCause(e.exits(1, e.deploying(crashing, "--min-ready=20s", "--grace=1ms", "--on-failure=keep")...), "exit code 7")

	// The end of the old pod can take longer than a short time to stay ready, so only a long one is sure to be waited for.
	cured := pod{}.in("Deployment")
	e.interruptAt(e.deploying(cured, "--min-ready=4m", "--on-failure=keep"), "its pods have not stayed ready for 4m0s")
	e.ok(e.deploying(cured, "--min-ready=3s")...)
	assert.Equal(t, &view.Health{Healthy: true, Unhealthy: []view.Unhealthy{}}, health())
}

func TestNodeWhatHoldsAPodBackIsSaid(t *testing.T) {
	t.Parallel()
	mounts := "volumeMounts: [{name: data, mountPath: /data}]"
	for name, c := range map[string]struct {
		objects string
		says    []string
	}{
		"a missing pull secret": {
			pod{image: "127.0.0.1:1/private:1", spec: "imagePullSecrets: [{name: login}]"}.in("Deployment"),
			[]string{"FailedToRetrieveImagePullSecret: Unable to retrieve some image pull secrets (login)", "connection refused"},
		},
		"a missing volume": {
			pod{container: mounts, spec: "volumes: [{name: data, secret: {secretName: tls} }]"}.in("Deployment"),
			[]string{"is in state ContainerCreating", `secret "tls" not found`},
		},
		"a missing class": {
			pod{container: mounts}.in("StatefulSet", "volumeClaimTemplates: [{metadata: {name: data}, spec: "+claimSpec("none")+" }]"),
			[]string{"whose pod web-0 is Pending", `/data-web-0: ProvisioningFailed: storageclass.storage.k8s.io "none" not found`},
		},
		"an init container that never ends": {
			pod{spec: "initContainers: [{name: setup, image: '" + nodeImage + "', command: [sleep, '9999']}]"}.in("StatefulSet"),
			[]string{"whose pod web-0 is running its init container setup"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := onNode(t)
			e.interruptAt(e.deploying(c.objects), c.says...)
			for _, text := range c.says {
				assert.Contains(t, e.ok("status", "shop").stdout, text)
				assert.Contains(t, e.failures()[0].Message, text)
			}
		})
	}
}

func TestNodeAProbesOutputIsShownAndNotStored(t *testing.T) {
	e := onNode(t)
	probed := pod{container: `readinessProbe: {exec: {command: [sh, -c, 'echo no database; false']}, periodSeconds: 1}`}
	e.interruptAt(e.deploying(probed.in("Deployment")), "| no database")
	assert.Contains(t, e.failures()[0].Message, "Unhealthy: Readiness probe failed")
	assert.NotContains(t, e.export()+string(e.secret().Data["decklog"]), "no database")
}

// A Job waits 10 s before its second try.
func TestNodeAFailedJobsVerdictIsItsLastTry(t *testing.T) {
	e := onNode(t)
	hook := strings.Replace(pod{script: `echo "try $((FIXED + 1))"; exit $((FIXED + 3))`}.in("Job", "backoffLimit: 1"),
		"{name: web}", "{name: web, annotations: {helm.sh/hook: pre-install} }", 1)
	deploy := e.start(e.deploying(hook)...)
	e.awaitContainer("has started", func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil })
	e.fix()
	r := deploy.exits(1)
	e.expectCause(r, "BackoffLimitExceeded; pod .*exit code 4")
	assert.NotContains(t, r.stdout, "exit code 3")
	assert.Contains(t, r.stderr, "| try 2")
}
