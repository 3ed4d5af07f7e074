package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestNodeTheTeamsHistoryOutlivesRunnersAndThePodAndAdmitsNobodyElse(t *testing.T) {
	e := onNode(t)
	e.nats = ""
	admin := e.job()
	volume := filepath.Join(admin.dir, "volume")
	require.NoError(t, errors.Join(os.Mkdir(volume, 0o777), os.Chmod(volume, 0o777)))
	admin.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: ` + volume + `}}}`)
	e.kubectl("create", "serviceaccount", "stranger")
	admin.installDaemon("--wait", "--set", "image="+admin.pushDaemonImage()+",persistence.storageClass="+e.ns, e.subject("readers", "auditor"))
	assert.Equal(t, 1, e.teamLog("settler"), "the command that installs the chart is in the history")

	first := e.job()
	assert.NotContains(t, first.ok("deploy", first.shop(config("one", "1"))).stderr, "warning")
	first.deleteHome()
	assert.Contains(t, e.asAccount("auditor").ok("log", "shop").stdout, "Succeeded")
	assert.Contains(t, e.asAccount("stranger").exits(2, "log", "--fleet").stderr, "you need get on the Secret decklog-stream")

	daemon, err := e.client.CoreV1().Pods(e.state).Get(e.Context(), "settler-0", metav1.GetOptions{})
	require.NoError(t, err)
	port := e.kubectl("get", "secret", "decklog-stream", "-n", e.state, "-o", `jsonpath={.metadata.annotations.decklog\.dev/port}`)
	script := fmt.Sprintf("wget -qO /dev/null http://%s:9464/healthz && echo reached the pod; nc -w 2 %[1]s %s </dev/null || echo no stream", daemon.Status.PodIP, port)
	e.apply(pod{script: script, spec: runsOnce}.in("Pod"))
	e.awaitContainer("has ended", func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil })
	assert.Regexp(t, `(?s)reached the pod.*no stream`, e.kubectl("logs", "web"))
	assert.NotContains(t, e.kubectl("logs", "web"), "INFO")
	e.kubectl("delete", "pod", "web")

	second := e.job()
	deploy := second.start(second.deploying(pod{container: onceFixed}.in("Deployment"), "--yes")...).awaitSaying("waiting for Deployment")
	reader := e.job()
	readLog := func() string { return reader.try("log", "shop", "-o", "jsonl").stdout }
	e.await("the running deploy to be in the history", func() bool { return strings.Count(readLog(), "\n") == 2 })
	deploy.kill()
	second.deleteHome()
	e.kubectl("delete", "pod", "-n", e.state, "settler-0", "--force", "--grace-period=0")

	e.await("the next pod to have settled the deploy", func() bool { return strings.Contains(readLog(), `"outcome":"Interrupted"`) })
	assert.Contains(t, readLog(), `"outcome":"Succeeded"`)
	reader.ok("ledger", "verify", "--fleet")
	assert.Contains(t, e.kubectl("exec", "-n", e.state, "settler-0", "--", "decklog", "log", "shop", "--state-namespace", e.state), "Interrupted")
	admin.ok("remove", "settler", "--yes")
	assert.NotContains(t, e.kubectl("get", "secrets", "-n", e.state), "decklog-stream")
}
