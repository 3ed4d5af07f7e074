package e2e

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/action"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

// drift returns a line for each drift of the only package, and for each of its fields.
func (e *env) drift() (lines []string) {
	e.Helper()
	reports := decode[[]diff.Drifts](e, e.ok("drift", "-o", "json").stdout)
	require.Len(e, reports, 1)
	for _, d := range reports[0].Drift {
		name := d.Object.Name
		if name == "" {
			name = "release " + d.Release.Name
		}
		lines = append(append(lines, fmt.Sprint(d.Kind, " ", name)), fieldLines(d.Fields)...)
	}
	return append(lines, reports[0].Skipped...)
}

// helm returns the configuration with which Helm's own actions work on the releases' namespace.
func (e *env) helm() *action.Configuration {
	config := &action.Configuration{}
	require.NoError(e, config.Init(&genericclioptions.ConfigFlags{KubeConfig: &e.cluster.Kubeconfig, Namespace: &e.ns, CacheDir: new(e.TempDir())}, e.ns, "", func(string, ...any) {}))
	return config
}

func (e *env) helmUninstall(name string, keepHistory bool) {
	uninstall := action.NewUninstall(e.helm())
	uninstall.KeepHistory = keepHistory
	_, err := uninstall.Run(name)
	require.NoError(e, err)
}

func scaled(name string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s} }
  template: {metadata: {labels: {app: %[1]s} }, spec: {containers: [{name: main, image: ok}]} }
`, name)
}

func TestDriftIsFoundAndRepairedFromAnyHome(t *testing.T) {
	t.Parallel()
	for _, serverSide := range []string{"true", "false"} {
		t.Run("server-side "+serverSide, func(t *testing.T) {
			e := newEnv(t).withoutDaemon()
			chart := e.chartOf(app("web", "one").with(normalized + scaled("auto") + scaled("manual") + configMap("gone", "1") +
				configMap("free", "1", "annotations: {decklog.dev/ignore-drift: 'true'}") +
				configMap("partly", "1", "labels: {a: b}", "annotations: {decklog.dev/ignore-drift: data}") + withoutAddress))
			e.ok("install", "shop", chart, "-n", e.ns, "--create-namespace", "--server-side="+serverSide, "--wait")
			e.kubectl("autoscale", "deployment/auto", "--min=2", "--max=2")
			e.kubectl("scale", "deployment/auto", "deployment/web", "--replicas=2")
			e.kubectl("set", "env", "deployment/web", "THEIRS=1", "--field-manager=an-operator")
			e.kubectl("delete", "configmap/free")
			e.edit("partly", "theirs")
			e.ok("drift", "--exit-code")

			e.kubectl("set", "image", "deployment/web", "deployment/auto", "main=edited")
			e.kubectl("scale", "deployment/manual", "--replicas=0")
			e.kubectl("delete", "configmap/gone")
			e.kubectl("label", "configmap/partly", "a-")
			other := e.otherMachine().withoutDaemon()
			image := `  change spec.template.spec.containers[name=main].image %q "edited" kubectl-set`
			assert.Equal(t, []string{
				"Deleted gone", "Edited partly", `  delete metadata.labels.a "b"`, "Edited web", fmt.Sprintf(image, "one"),
				"Edited auto", fmt.Sprintf(image, "ok"), "Edited manual", "  change spec.replicas 1 0",
			}, other.drift())
			assert.Regexp(t, `from kubectl-set, at \d{4}-`, other.exits(1, "drift", "shop", "--exit-code").stdout)
			assert.Contains(t, other.exits(2, "drift", "--repair").stderr, "--yes")
			assert.Empty(t, other.export("--all-clusters"))

			assert.Contains(t, other.ok("drift", "--repair", "--yes").stdout, "is as deployed again")
			assert.Empty(t, e.drift())
			assert.Equal(t, "2 2 1 theirs", e.kubectl("get", "deployment/auto", "deployment/web", "deployment/manual", "-o", "jsonpath={.items[*].spec.replicas}")+" "+e.value("partly"))
			assert.Equal(t, []string{"deployed"}, e.releases()["shop"])
			assert.Equal(t, 1, other.expect(events.PhaseReady, events.ReasonDeployed).Generation)
			assert.Contains(t, other.ok("history").stdout, "drift: Deployment "+e.ns+"/web was edited by kubectl-set")
			assert.Len(t, payloads[events.DriftCleared](other), 5)
		})
	}
}

func TestHelmsDoingsAreDrift(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	source := e.shop(config("one", "1"), config("two", "1"))
	e.ok("deploy", source)
	require.NoError(t, e.tryHelmUpgrade("one", config("one", "helm's").with(configMap("added", ""))))
	other := e.otherMachine().withoutDaemon()
	assert.Subset(t, other.drift(), []string{"Upgraded release one", "Edited one"})
	e.ok("failed", "--refresh", "--exit-code")
	assert.Equal(t, 2, e.status().Components[0].Charts[0].Revision)

	require.NoError(t, action.NewRollback(e.helm()).Run("one"))
	e.helmUninstall("two", true)
	assert.Equal(t, []string{"RolledBack release one", "Uninstalled release two"}, e.drift())
	other.ok("drift", "--repair", "--yes")
	assert.Equal(t, []string{"configmap/one", "configmap/two"}, e.objects())
	e.ok("failed", "--refresh", "--exit-code")
	assert.Empty(t, e.status().Drift)

	e.helmUninstall("two", false)
	for _, home := range []*env{e, e, e.otherMachine().withoutDaemon()} {
		assert.Contains(t, home.exits(1, "failed", "--refresh", "--exit-code").stdout, "uninstalled by another tool")
		home.expect(events.PhaseFailed, events.ReasonUninstalled)
	}
	assert.Len(t, payloads[events.DriftFound](e), 2, "each is recorded once")
	assert.Contains(t, e.exits(1, "drift", "--repair", "--yes").stdout, "deploy the package again")
	e.ok("deploy", source)
	e.expect(events.PhaseReady, events.ReasonDeployed)

	e.exits(1, "deploy", e.shop(config("one", "2").with(rejected), config("two", "1")), "--on-failure=keep")
	assert.Contains(t, e.exits(2, "drift", "--exit-code").stdout, "not compared: revision 5 of release "+e.ns+"/one is failed")
}

// driftEvents lists what was recorded of drift.
func (e *env) driftEvents() (all []string) {
	for _, event := range e.history() {
		switch payload, _ := event.Payload(); p := payload.(type) {
		case events.DriftFound:
			all = append(all, fmt.Sprint(p.Kind, " ", p.Object.Name, p.Managers()))
		case events.DriftCleared:
			all = append(all, "cleared "+p.Object.Name)
		}
	}
	return all
}

func TestDaemonRecordsDriftOnceAndWhenItClears(t *testing.T) {
	e := newCRDEnv(t)
	e.ok("deploy", e.shop(app("web", "one"), config("flaps", "0"), config("mark", "0")), "--no-daemon")
	daemon := e.daemon("--observe="+e.ns, "--listen", "127.0.0.1:0")
	var want []string
	expect := func(more ...string) {
		t.Helper()
		want = append(want, more...)
		e.await(fmt.Sprint(want), func() bool { return len(e.driftEvents()) >= len(want) })
		require.Equal(t, want, e.driftEvents())
	}
	awaitCondition := func(text string) {
		e.await("the condition "+text, func() bool {
			return e.packageField(`{range .status.conditions[?(@.type=="Drifted")]}{.status} {.reason}{end}`) == text
		})
	}
	awaitCondition("False AsDeployed")

	e.kubectl("set", "image", "deployment/web", "main=edited")
	expect("Edited web[kubectl-set]")
	awaitCondition("True Edited")
	daemon.awaitMetrics(`decklog_package_drift{cluster="` + e.status().Cluster + `",namespace_override="",package="shop",state_namespace="` + e.state + `"} 1`)
	e.kubectl("set", "image", "deployment/web", "main=again")
	daemon.stop(syscall.SIGKILL)
	e.daemon("--observe=" + e.ns).awaitSaying("msg=observing")
	e.kubectl("set", "image", "deployment/web", "main=one")
	expect("cleared web")
	awaitCondition("False AsDeployed")

	for i := range 5 {
		e.edit("flaps", strconv.Itoa(i+1))
		expect("Edited flaps[kubectl-patch]")
		e.edit("flaps", "0")
		if i < 4 {
			expect("cleared flaps")
		}
	}
	e.edit("flaps", "1")
	e.edit("flaps", "0")
	e.kubectl("delete", "configmap/mark")
	expect("Deleted mark[]")

	// A deploy, from here or from elsewhere, is no drift.
	e.ok("deploy", e.shop(app("web", "two"), config("flaps", "0"), config("mark", "0")), "--force-conflicts")
	expect("cleared flaps", "cleared mark")
	e.otherMachine().ok("deploy", e.shop(app("web", "three"), config("flaps", "0"), config("mark", "0")), "--no-daemon")
	e.await("the other home's deploy", func() bool { return e.status().Generation == 3 })
	e.helmUninstall("mark", false)
	expect("Uninstalled []")
	awaitCondition("True Uninstalled")
}

func TestDaemonRepairsOnlyWhereToldTo(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1")), "--no-daemon")
	e.ok("deploy", e.source("other", config("two", "1")), "--no-daemon")
	e.edit("two", "edited")
	e.ok("daemon", "--until-idle", "--observe="+e.ns)
	assert.Equal(t, []string{"Edited two[kubectl-patch]"}, e.driftEvents())
	assert.Contains(t, e.exits(2, "daemon", "--repair", "shop").stderr, "--observe")

	e.daemon("--observe="+e.ns, "--repair", "sh*")
	e.edit("one", "edited")
	e.await("the repair", func() bool { return len(e.log("shop")) == 3 && e.nothingUnfinished() })
	assert.Equal(t, []string{"drift 0 Found: ConfigMap NS/one was edited by kubectl-patch: data.value", "repair 1 Succeeded: restored ConfigMap NS/one"}, e.log("shop")[1:])
	assert.Equal(t, []string{"1", "edited"}, []string{e.value("one"), e.value("two")})
}
