package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/decklog/decklog/ledger"
)

func (e *env) expireToken() {
	e.editKubeconfig(func(_ *api.Cluster, user *api.AuthInfo) { *user = api.AuthInfo{Token: "expired"} })
}

func TestFailedAsAGateLooksAtTheClusterOrFails(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	other := e.otherMachine().withoutDaemon()
	gates := [][]string{{"failed", "--exit-code"}, {"failed", "--exit-code", "--all-clusters"}}
	assert.Contains(t, e.exits(2, gates[1]...).stderr, "knows of no cluster")
	e.ok("deploy", e.shop(config("one", "1")))

	e.expireToken()
	for _, gate := range gates {
		blind := e.exits(2, gate...)
		assert.Empty(t, blind.stdout)
		assert.Contains(t, blind.stderr, "cannot tell whether anything is failing")
	}
	e.ok("failed")
	e.ok("failed", "--exit-code", "--check-timeout=0")

	e.pointAt(e.cluster)
	e.logInWith("true")
	for _, gate := range gates {
		assert.Equal(t, "No failures.\n", e.ok(gate...).stdout)
	}
	other.exits(1, "deploy", other.shop(config("one", "2").with(rejected)))
	for _, gate := range gates {
		assert.Regexp(t, `shop .*ChartFailed +it is Failed at generation 2`, e.exits(1, gate...).stdout)
	}
	e.pointAt(e.cluster)
}

func TestVerifyDoesNotPassACutLedgerWhoseWitnessCannotBeAsked(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.vars = []string{"DECKLOG_NO_DAEMON=1"}
	e.ok("deploy", e.shop(config("one", "1")))
	cut := e.ledgerFile()
	e.ok("deploy", e.shop(config("one", "2")))
	whole, export := e.ledgerFile(), e.write("export.jsonl", e.export())
	require.NoError(t, os.WriteFile(ledger.File(e.home), cut, 0o600))

	e.expireToken()
	for _, verify := range [][]string{{"ledger", "verify"}, {"ledger", "verify", export}} {
		blind := e.exits(4, verify...)
		assert.NotContains(t, blind.stdout, "intact")
		assert.Contains(t, blind.stderr, "could not be asked, and no other witness vouches for the last event")
	}
	assert.Contains(t, e.ok("history", "-o", "html").stdout, "with reservations", "a query works with the cluster down")
	e.exits(4, "ledger", "verify", export, "--kubeconfig", e.write("broken", "{"))

	e.pointAt(e.cluster)
	e.logInWith("true")
	assert.Contains(t, e.exits(4, "ledger", "verify").stderr, "disagrees")
	e.pointAt(e.cluster)
	require.NoError(t, os.WriteFile(ledger.File(e.home), whole, 0o600))
}

func TestDriftAsAGateOrARepairFailsUnlessItComparedAll(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	fresh := e.otherMachine().withoutDaemon()
	refuses := func(want string) {
		t.Helper()
		for _, flags := range [][]string{{"--exit-code"}, {"--repair", "--yes"}} {
			r := fresh.exits(2, append([]string{"drift"}, flags...)...)
			assert.Contains(t, r.stderr, want)
			assert.NotContains(t, r.stdout, "no drift")
		}
	}
	refuses("nothing was compared")

	e.ok("deploy", e.shop(config("one", "1"), config("two", "1")))
	e.exits(1, "deploy", e.shop(config("one", "1"), config("two", "2").with(rejected)), "--on-failure=keep")
	refuses("revision 2 of release " + e.ns + "/two is failed")

	mangled := e.secret()
	mangled.Data["data"] = []byte("{")
	_, err := e.client.CoreV1().Secrets(e.state).Update(t.Context(), mangled, metav1.UpdateOptions{})
	require.NoError(t, err)
	refuses("the package secret is unreadable")
	assert.Contains(t, fresh.exits(2, "failed", "--refresh", "--exit-code").stderr, "the package secret is unreadable")
	e.ok("rebuild")

	e.kubectl("delete", "configmap", "one", "-n", e.ns)
	assert.Contains(t, fresh.exits(1, "drift", "--repair", "--yes").stdout, "may not be as deployed")
	assert.Equal(t, "1", e.value("one"), "what could be compared is repaired")
}

func TestFailureGateDoesNotPassAPackageThatARunnerHasLeftUnfinished(t *testing.T) {
	runner := newEnv(t).withoutDaemon()
	deploy := runner.start("deploy", runner.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	gate := runner.otherMachine().exits(2, "failed", "--refresh", "--exit-code")
	assert.Contains(t, gate.stderr, "shop is Deploying on another machine")
	assert.NotContains(t, gate.stderr, "--refresh reads it")
	assert.Empty(t, gate.stdout)
	runner.openGate()
	deploy.exits(0)
	runner.otherMachine().ok("failed", "--refresh", "--exit-code")
}

func TestFailureGateDoesNotPassWhatItHasNotLookedAt(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	assert.Contains(t, e.exits(2, "failed", "--exit-code", "-n", e.ns).stderr, "no package matches")
	e.ok("failed", "-n", e.ns)
	elsewhere := e.job()
	elsewhere.state += "-absent"
	assert.Contains(t, elsewhere.exits(2, "failed", "--exit-code", "--refresh").stderr, "no package matches")

	recorded := e.export()
	e.writeAsHelm("one", 2, release.StatusFailed)
	for _, flags := range [][]string{nil, {"--all-clusters"}} {
		assert.Regexp(t, `shop .*ReleaseFailed`, e.exits(1, append([]string{"failed", "--exit-code"}, flags...)...).stdout)
	}
	assert.Equal(t, recorded, e.export())
	assert.Equal(t, 1, strings.Count(e.exits(1, "failed", "--exit-code", "--refresh").stdout, "ReleaseFailed"))
	e.kubectl("delete", "secret", "sh.helm.release.v1.one.v2", "-n", e.ns)
	e.ok("failed", "--exit-code", "--refresh")
}

// It is not parallel, as it needs the default state namespace to be empty.
func TestFailureGateNamesTheStateNamespaceThatWasLeftOut(t *testing.T) {
	e := envOn(t, withCRD).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	assert.Contains(t, e.job().spawn(binary, "failed", "--exit-code", "--refresh").exits(2).stderr, e.state)
}

func TestFieldThatAStaleCRDHasDroppedIsDrift(t *testing.T) {
	const (
		sizeOnly  = "{type: object, properties: {size: {type: integer} } }"
		withColor = "{type: object, properties: {size: {type: integer}, color: {type: string} } }"
	)
	e := newEnv(t).withoutDaemon()
	chart := config("shop", "1").with(widget("{size: 1, color: red}"))
	chart.crds = widgetCRDWith(sizeOnly)
	e.helmInstall(filepath.Join(e.shop(chart), "shop"), nil)
	// A rollback applies what its revision had, as earlier versions of decklog did in a deploy.
	e.ok(e.install("shop", config("shop", "2").with(widget("{size: 1}")))...)
	e.ok("rollback", "shop", "--yes", "--to=0")

	assert.Contains(t, e.exits(1, "drift", "--exit-code").stdout, "spec.color")
	assert.Contains(t, e.exits(1, "drift", "--repair", "--yes").stdout, "update the CRD first")
	chart.crds = widgetCRDWith(withColor)
	e.kubectl("apply", "--server-side", "--force-conflicts", "-f", filepath.Join(e.shop(chart), "shop", "crds"))
	e.await("the repair", func() bool { return e.try("drift", "--repair", "--yes").code == 0 })
	assert.Equal(t, "red", e.jsonpath(e.widgets()+"/w", "{.spec.color}"))
}
