package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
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
func (e *env) startTeam(flags ...string) *teamDaemon { return e.startTeamWith(nil, flags...) }

// startTeamWith gives the installer and the daemon some more variables.
func (e *env) startTeamWith(vars []string, flags ...string) *teamDaemon {
	d := &teamDaemon{env: e.otherMachine().withVars(vars...)}
	// Whenever it was last started, the daemon outlasts the checks of the homes that are made from here on.
	e.Cleanup(func() {
		if d.process != nil {
			defer d.process.stop(syscall.SIGTERM)
			e.await("the daemon to finish its work", func() bool { return e.Failed() || !d.process.running() || d.nothingUnfinished() })
		}
	})
	installer := e.job().withVars(vars...)
	installer.createNamespace(e.ns)
	installer.installDaemon("--set", "image=unused")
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
	d.process = d.spawn(binary, slices.Concat([]string{"daemon", "--settle", "--team", "--state-namespace", d.state}, flags)...)
	d.process.awaitSaying("the team's stream is announced")
}

// teamLog returns how many operations on a package a fresh home finds.
func (e *env) teamLog(name string) int {
	return strings.Count(e.job().ok("log", name, "-o", "jsonl").stdout, "\n")
}

// asAccount returns a fresh home whose user is a service account in the releases' namespace.
func (e *env) asAccount(name string) *env {
	job := e.job()
	require.NoError(e, e.cluster.WriteKubeconfig(job.kubeconfig, e.kubectl("create", "token", name)))
	e.Cleanup(func() { job.pointAt(e.cluster) }) // the checks at the end are an administrator's
	return job
}

// subject returns the --set that binds a new service account in the releases' namespace to one of the chart's lists.
func (e *env) subject(list, name string) string {
	e.kubectl("create", "serviceaccount", name)
	return fmt.Sprintf("--set=team.%s[0].kind=ServiceAccount,team.%[1]s[0].name=%s,team.%[1]s[0].namespace=%[3]s", list, name, e.ns)
}

func TestFreshHomesShareOneHistoryThroughTheClusterAndOutlastItsOutage(t *testing.T) {
	e, daemon := newTeam(t)
	first := e.job()
	first.logInWith("echo run >> " + filepath.Join(first.dir, "logins"))
	assert.NotContains(t, first.ok("deploy", first.shop(config("one", "1"))).stderr, "warning")
	logins, err := os.ReadFile(filepath.Join(first.dir, "logins"))
	require.NoError(t, err)
	assert.Equal(t, "run\n", string(logins))
	lost := decode[events.Mark](e, first.ok("ledger", "head", "-o", "json").stdout)
	first.deleteHome()

	daemon.process.kill()
	second := e.job()
	assert.Contains(t, second.ok("deploy", second.shop(config("one", "2"))).stderr, "events wait in this home")
	assert.Contains(t, second.exits(1, "ledger", "flush", "--timeout=1s").stderr, "the daemon cannot be reached")
	assert.Regexp(t, `Mirror: +\d+ events behind at pod `, second.ok("status", "shop").stdout)
	e.job().exits(2, "ledger", "verify", "--fleet")

	daemon.run()
	assert.Contains(t, second.ok("ledger", "flush").stdout, "NATS at pod "+e.state+"/settler-0 of https://")
	assert.Contains(t, second.ok("ledger", "verify").stdout, "the mirror at pod "+e.state+"/settler-0")
	assert.Equal(t, 2, e.teamLog("shop"))
	assert.Contains(t, first.ok("ledger", "restore", "--ledger", lost.Ledger).stdout, lost.Ledger)
	e.job().ok("ledger", "verify", "--fleet")
}

func TestTheTeamsStreamGetsNoOtherClustersEventsAndOnlyThoseWhoMayReachIt(t *testing.T) {
	e, _ := newTeam(t)
	laptop := e.job()
	laptop.pointAt(withCRD)
	laptop.ok("deploy", laptop.shop(config("unheard-of", "1")))
	laptop.ok("remove", "shop", "--yes")
	laptop.pointAt(plain)
	laptop.ok("deploy", laptop.shop(config("one", "1")))
	assert.Contains(t, laptop.ok("ledger", "flush").stderr, "whose events stay in the home")

	e.kubectl("create", "serviceaccount", "stranger")
	e.kubectl("create", "role", "token", "-n", e.state, "--verb=get", "--resource=secrets")
	e.kubectl("create", "rolebinding", "token", "-n", e.state, "--role=token", "--serviceaccount="+e.ns+":stranger")
	upgrader := e.job()
	assert.NotContains(t, upgrader.ok("drift", "settler", "--exit-code").stdout, "decklog-stream")
	upgrader.installDaemon("--set", "image=unused", e.subject("readers", "auditor"))

	history := e.asAccount("auditor").ok("history", "--fleet", "-o", "jsonl").stdout
	assert.Contains(t, history, `"name":"one"`)
	assert.NotContains(t, history, "unheard-of")
	assert.NotContains(t, history, withCRD.Config.Host)
	e.job().ok("ledger", "verify", "--fleet")
	auditor := e.asAccount("auditor")
	assert.Contains(t, auditor.ok("ledger", "verify", "--fleet").stdout, "(package secrets): could not be asked")
	auditor.exits(4, "ledger", "verify", "--fleet", "--strict")
	listed := decode[[]view.Summary](e, e.job().ok("list", "-o", "json").stdout)
	assert.Contains(t, e.job().ok("log", "--context", listed[0].Cluster).stdout, "shop", "a cluster's id will do for a context")
	assert.Contains(t, e.asAccount("stranger").exits(2, "log").stderr, "create on pods/portforward for the pod settler-0 in the namespace "+e.state)
}

func TestADaemonPublishesForAKilledCommandAndTheHistoryMovesWhole(t *testing.T) {
	e, daemon := newTeam(t)
	runner := e.otherMachine()
	runner.start("deploy", runner.shop(app("one", "gated")), "--kube-as-user", "admin", "--kube-as-group", "system:masters").
		awaitSaying("waiting for Deployment").kill()
	runner.awaitNoDaemon()
	assert.Contains(t, e.job().ok("log", "shop", "-o", "jsonl").stdout, `"outcome":"Failed"`)

	external := &ownNATS{t: t, dir: t.TempDir()}
	external.start()
	t.Cleanup(external.server.Stop)
	daemon.process.stop(syscall.SIGTERM)
	daemon.run("--nats", external.server.URL())
	late := e.job()
	assert.NotContains(t, late.ok("deploy", late.shop(config("one", "1"))).stderr, "events wait")
	assert.Contains(t, e.job().exits(2, "log").stderr, "has moved to the NATS server at")

	reader := e.job()
	e.await("both operations to be on the external server", func() bool {
		log := reader.try("log", "shop", "-o", "jsonl", "--nats", external.server.URL()).stdout
		return strings.Contains(log, `"outcome":"Failed"`) && strings.Contains(log, `"outcome":"Succeeded"`)
	})
	reader.ok("ledger", "verify", "--fleet", "--nats", external.server.URL())
}

func TestAFailureWhileTheDaemonWasDownIsInTheLogAndTheFigures(t *testing.T) {
	e, d := newTeam(t)
	first := e.job()
	first.ok("deploy", first.shop(config("one", "1")))
	first.ok("ledger", "flush")
	d.process.kill()
	e.job().ok("deploy", e.shop(config("one", "2")))
	lost := e.job().withVars("GITHUB_ACTIONS=true")
	lost.exits(1, "deploy", e.shop(config("one", "3").with(rejected)))
	d.run()

	reader := e.job()
	e.await("the daemon to have read the package secret", func() bool { return len(reader.log("shop")) == 2 })
	assert.Equal(t, "deploy 3 Failed: known only from the package secret; the history lacks 1 generation before this", reader.log("shop")[1])
	figures := decode[[]view.Stats](e, reader.ok("stats", "shop", "-o", "json").stdout)[0]
	assert.Equal(t, []int{2, 1, 1}, []int{figures.Deploys, figures.Failures, figures.Missing})

	lost.ok("ledger", "flush")
	assert.Len(t, reader.log("shop"), 2, "its own events take the place of the daemon's word")
	assert.NotContains(t, reader.log("shop")[1], "known only")

	remover := e.job()
	remover.ok("remove", "shop", "--yes")
	remover.ok("ledger", "flush")
	e.await("the daemon to notice", func() bool { return strings.Contains(d.ok("history", "--local").stdout, "removed the package") })
	assert.Equal(t, events.ReasonRemoved, reader.status().Reason)
}

func TestNoAnswerPassesForAnEmptyHistory(t *testing.T) {
	t.Parallel()
	e := envWith(t, plain, "").withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	assert.Contains(t, e.withVars("GITLAB_CI=true").exits(1, "ledger", "flush").stderr, "does not outlive this machine")

	cutOff := e.job().withServerDown()
	for _, query := range [][]string{{"log", "-o", "csv"}, {"stats", "-o", "json"}, {"failed"}, {"list", "--all-clusters"}} {
		assert.Contains(t, cutOff.exits(2, query...).stderr, "cannot tell whether the cluster keeps a team's history", query)
	}
	cutOff.ok("list", "--local")
	cutOff.pointAt(e.cluster) // for the checks at the end
}
