package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
)

// installDaemon installs the daemon's chart, as the release "settler" in the state namespace.
func (e *env) installDaemon(flags ...string) {
	chart, err := filepath.Abs("../../daemon/chart")
	require.NoError(e, err)
	e.ok(append([]string{"install", "settler", chart, "-n", e.state, "--create-namespace", "--set", "stateNamespace=" + e.state + ",releaseNamespaces={" + e.ns + "}"}, flags...)...)
}

// asInstalledDaemon runs a daemon in a new home, with the arguments and the account that the chart gives its pod.
func (e *env) asInstalledDaemon() (*env, *process) {
	set, err := e.client.AppsV1().StatefulSets(e.state).Get(e.Context(), "settler", metav1.GetOptions{})
	require.NoError(e, err)
	pod := e.otherMachine()
	require.NoError(e, e.cluster.WriteKubeconfig(pod.kubeconfig, e.kubectl("create", "token", "settler", "-n", e.state)))
	return pod, pod.daemon(append(set.Spec.Template.Spec.Containers[0].Args[1:], "--listen=127.0.0.1:0", "--log-format=console")...)
}

func TestTwoDaemonsSettleARunnerThatIsGoneAndSpareOneThatLives(t *testing.T) {
	t.Parallel()
	admin := envOn(t, withCRD).hurried().withoutDaemon()
	admin.createNamespace(admin.ns)
	admin.installDaemon("--set", "image=unused,persistence.enabled=false,crd.enabled=true,observe.enabled=true,metrics.enabled=true")
	first, firstDaemon := admin.asInstalledDaemon()
	second, secondDaemon := admin.asInstalledDaemon()

	runner := admin.otherMachine().withoutDaemon()
	runner.ok("deploy", runner.shop(config("one", "1")))
	deploy := runner.start("deploy", runner.shop(config("one", "2"), app("two", "gated"))).awaitSaying("waiting for Deployment")
	abandoned, taken := runner.status().Operation.ID, runner.lease().Spec.AcquireTime
	runner.await("the runner to have outlived a Lease", func() bool { return runner.lease().Spec.RenewTime.Sub(taken.Time) > runner.scaled(16*time.Second) })
	require.Equal(t, taken, runner.lease().Spec.AcquireTime)
	deploy.kill()
	runner.deleteHome()

	admin.awaitPhase("Failed")
	for _, daemon := range []*env{first, second} {
		daemon.await("both to know the outcome", func() bool {
			p := daemon.status()
			return p.Reason == events.ReasonInterrupted && p.Abandoned == "" && (p.Operation == nil || !p.Operation.Open)
		})
	}
	assert.Equal(t, []string{abandoned}, slices.Concat(first.settled(), second.settled()))
	assert.Equal(t, map[string][]string{"one": {"superseded", "deployed"}, "two": {"failed"}}, admin.releases())
	assert.Contains(t, firstDaemon.get("/metrics")+secondDaemon.get("/metrics"), "decklog_operations_settled_total 1")
	assert.Contains(t, firstDaemon.get("/readyz"), "200")
	assert.NotContains(t, firstDaemon.stderr.String()+secondDaemon.stderr.String(), "level=WARN", "the chart's permissions suffice")
	admin.ok("rollback", "shop", "--yes")
	assert.Equal(t, "1", admin.value("one"))
}

// pushDaemonImage packs decklog as `make image` does, and pushes it beside NODE_IMAGE.
func (e *env) pushDaemonImage() string {
	needs(e.T, os.Getenv("NODE_PUSH") != "", "NODE_PUSH, to push beside NODE_IMAGE")
	image, file := nodeImage[:strings.LastIndex(nodeImage, ":")]+":"+e.ns, filepath.Join(e.dir, "image.tar")
	static := binary
	if os.Getenv("CGO_ENABLED") != "0" {
		static = filepath.Join(e.dir, "static")
		// To do without cgo would compile everything again.
		require.NoError(e, build(static, "../decklog", "-ldflags=-s -w -linkmode=external -extldflags=-static"))
	}
	for _, command := range [][]string{
		{"go", "run", "../internal/image", static, file},
		{"crane", "push", file, image},
	} {
		out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
		require.NoError(e, err, "%s", out)
	}
	return image
}

func TestNodeTheDaemonsPodSettlesRunnersAndOutlivesAKill(t *testing.T) {
	admin := onNode(t).withoutDaemon()
	volume := filepath.Join(admin.dir, "volume")
	require.NoError(t, errors.Join(os.Mkdir(volume, 0o777), os.Chmod(volume, 0o777)))
	admin.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: ` + volume + `}}}`)
	admin.createNamespace(admin.state)
	admin.kubectl("label", "namespace", admin.state, "pod-security.kubernetes.io/enforce=restricted")
	admin.installDaemon("--wait", "--set", "image="+admin.pushDaemonImage()+",persistence.storageClass="+admin.ns)
	inPod := func(args ...string) string {
		return admin.kubectl(slices.Concat([]string{"exec", "-n", admin.state, "settler-0", "--", "decklog"}, args)...)
	}

	for _, podToo := range []bool{false, true} {
		runner := admin.otherMachine().withoutDaemon()
		deploy := runner.start(runner.deploying(pod{container: onceFixed, script: fmt.Sprint(idle, " # ", podToo)}.in("Deployment"))...)
		deploy.awaitSaying("waiting for Deployment").kill()
		runner.deleteHome()
		if podToo {
			admin.kubectl("delete", "pod", "-n", admin.state, "settler-0", "--grace-period=1")
		}
		admin.await("no revision to be pending", func() bool { return !strings.Contains(fmt.Sprint(admin.releases()), "pending") })
	}
	admin.await("both settlings to be in the pod's ledger", func() bool { return strings.Count(inPod("log", "shop", "-o", "jsonl"), `"reason":"Settled"`) == 2 })
	assert.Contains(t, inPod("history", "shop"), "decklog@settler-0 (daemon)")
	assert.Contains(t, inPod("ledger", "verify"), "is intact")
	assert.NotContains(t, admin.kubectl("logs", "-n", admin.state, "settler-0"), `"level":"WARN"`)
	admin.ok("remove", "settler", "--yes")
}

func TestDaemonsChartGrantsSecretsOnlyWhereItIsTold(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	chart, err := filepath.Abs("../../daemon/chart")
	require.NoError(t, err)
	install := []string{"install", "settler", chart, "-n", e.state, "--create-namespace", "--set", "image=unused,persistence.enabled=false,stateNamespace=" + e.state}
	mayReadElsewhere := func() bool {
		return e.spawn("kubectl", "auth", "can-i", "list", "secrets", "-n", "kube-system", "--as", "system:serviceaccount:"+e.state+":settler").wait().code == 0
	}
	assert.Contains(t, e.exits(2, install...).stderr, "releaseNamespaces=all")
	e.exits(2, append(install, "--set", "releaseNamespaces=shop")...)
	e.exits(2, append(install, "--set", "releaseNamespaces={shop},stateNamespace=null")...)

	e.ok(append(install, "--set", "releaseNamespaces=all")...)
	e.await("the grant in the whole cluster", mayReadElsewhere)
	e.ok(append(install, "--set", "releaseNamespaces={"+e.state+"}")...)
	e.await("the grant to end", func() bool { return !mayReadElsewhere() })
}
