package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// teamDaemon stands in for the pod of the daemon's chart.
type teamDaemon struct {
	// env is the pod: its home is the volume, and its kubeconfig has the chart's account.
	*env
	process *process
}

// newTeam starts a parallel test whose machines have no --nats, in a state namespace that has the daemon's chart.
func newTeam(t *testing.T, flags ...string) (*env, *teamDaemon) {
	t.Parallel()
	e := envWith(t, plain, "")
	return e, e.startTeam(flags...)
}

// startTeam installs the chart from another machine, as the package "settler", and runs its daemon with some more flags.
func (e *env) startTeam(flags ...string) *teamDaemon {
	installer := e.job()
	installer.createNamespace(e.ns)
	installer.installDaemon("--set", "image=unused")
	d := &teamDaemon{env: e.otherMachine()}
	require.NoError(e, e.cluster.WriteKubeconfig(d.kubeconfig, e.kubectl("create", "token", "settler", "-n", e.state)))
	e.await("the daemon's pod to have a node", func() bool {
		pod, err := e.client.CoreV1().Pods(e.state).Get(e.Context(), "settler-0", metav1.GetOptions{})
		return err == nil && pod.Spec.NodeName != ""
	})
	d.run(flags...)
	installer.ok("ledger", "flush")
	return d
}

// run starts the daemon, or starts it again on the same volume.
func (d *teamDaemon) run(flags ...string) {
	d.process = d.daemon(slices.Concat([]string{"--settle", "--team"}, flags)...).awaitSaying("the team's stream is announced")
}

func TestFreshHomesShareOneHistoryThroughTheCluster(t *testing.T) {
	e, _ := newTeam(t)
	for _, value := range []string{"1", "2"} {
		job := e.job()
		require.NotContains(t, job.ok("deploy", job.shop(config("one", value))).stderr, "warning")
		require.Contains(t, job.ok("ledger", "flush").stdout, "NATS at pod "+e.state+"/settler-0 of https://")
		job.deleteHome()
	}
	require.Equal(t, 4, strings.Count(e.job().ok("ledger", "verify", "--fleet").stdout, "intact"))
}
