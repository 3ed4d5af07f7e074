package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

// writeAsHelm gives a revision a status through Helm's own storage.
func (e *env) writeAsHelm(name string, version int, status release.Status) {
	r := &release.Release{
		Name: name, Namespace: e.ns, Version: version, Info: &release.Info{Status: status},
		Chart: &chart.Chart{Metadata: &chart.Metadata{Name: name, Version: "2.0.0"}}, Config: map[string]any{"password": "hunter2hunter2"},
	}
	if err := e.helmStorage().Update(r); err != nil {
		require.NoError(e, e.helmStorage().Create(r))
	}
}

func (e *env) observations() (all []string) {
	for _, o := range payloads[events.RevisionObserved](e) {
		if o.Release.Namespace == e.ns {
			all = append(all, fmt.Sprintf("%s %d %s", o.Release.Name, o.Revision.Number, o.Status))
		}
	}
	return all
}

func (e *env) awaitObservations(want ...string) {
	e.Helper()
	e.await("the observations", func() bool { return len(e.observations()) >= len(want) })
	require.Equal(e, want, e.observations())
}

func TestOtherToolsReleasesAreObservedOnce(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("ours", "1")), "--no-daemon")
	e.writeAsHelm("old", 1, release.StatusDeployed)
	proxy := e.viaProxy()
	proxy.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, text string) bool {
		if strings.Contains(text, "owner%3Dhelm") {
			assert.Contains(t, r.Header.Get("Accept"), "as=PartialObjectMetadata", text)
			assert.Contains(t, text, "/namespaces/"+e.ns+"/")
		}
		return false
	}))
	daemon := e.daemon("--observe=" + e.ns).awaitSaying("msg=observing")
	e.writeAsHelm("web", 1, release.StatusPendingInstall)
	e.writeAsHelm("web", 1, release.StatusFailed)
	seen := []string{"old 1 deployed", "web 1 pending-install", "web 1 failed"}
	e.awaitObservations(seen...)
	assert.Contains(t, e.ok("history", "web").stdout, "observed: revision 1 of "+e.ns+"/web is failed")
	failures := e.failures()
	require.Len(t, failures, 1)
	assert.Equal(t, "web ReleaseFailed true", fmt.Sprint(failures[0].Release, " ", failures[0].Reason, " ", failures[0].Observed))
	assert.NotContains(t, e.ok("list").stdout, "web")

	daemon.stop(syscall.SIGKILL)
	e.writeAsHelm("web", 2, release.StatusPendingUpgrade)
	e.kubectl("delete", "secret", "sh.helm.release.v1.old.v1")
	for range 2 {
		e.ok("daemon", "--until-idle", "--observe="+e.ns)
		assert.Equal(t, append(seen, "old 1 deleted", "web 2 pending-upgrade"), e.observations())
	}
	assert.Empty(t, e.failures(), "it has not been pending for long")
	assert.Contains(t, e.exits(1, "failed", "--pending-for=0s", "--exit-code").stdout, "decklog recover --release "+e.ns+"/web")
	assert.Contains(t, e.ok("failed", "--all").stdout, "ReleaseFailed (past)")

	proxy.reset()
	e.ok("recover", "--release", e.ns+"/web", "--yes")
	assert.Equal(t, "observed: revision 2 is failed", e.failures()[0].Message)
	assert.NotContains(t, e.export("--all-clusters"), "hunter2")
}

func TestAllNamespacesAreObservedByDefault(t *testing.T) {
	e := newEnv(t)
	e.createNamespace(e.ns)
	e.writeAsHelm("web", 1, release.StatusDeployed)
	e.ok("daemon", "--until-idle", "--observe")
	assert.Equal(t, []string{"web 1 deployed"}, e.observations())
	assert.Contains(t, e.exits(2, "daemon", "--observe", "web").stderr, "--observe=web")
}

func TestAStuckReleaseIsMarkedFailedOnlyOnConsent(t *testing.T) {
	e := newEnv(t)
	e.createNamespace(e.ns)
	e.writeAsHelm("one", 1, release.StatusPendingInstall)
	source, name := e.shop(config("one", "1")), e.ns+"/one"
	assert.Contains(t, e.exits(2, "deploy", source).stderr, "`decklog recover --release "+name+"`")
	e.ok("recover")
	assert.Regexp(t, `Revision: +1, of the chart one 2.0.0\nState: +pending-install for \d+s`, e.exits(2, "recover", "--release", name).stderr)
	answer := func(word string, meanwhile func()) *process {
		asking, keyboard := e.onTerminal(80, "recover", "--release", name)
		asking.awaitSaying("[y/N]")
		meanwhile()
		_, err := keyboard.WriteString(word + "\n")
		require.NoError(t, err)
		return asking
	}
	answer("n", func() {}).exits(2)
	assert.Contains(t, answer("y", func() { e.kubectl("annotate", "secret", "sh.helm.release.v1.one.v1", "alive=yes") }).exits(1).stderr, "its writer may be alive")
	assert.Equal(t, []string{"pending-install"}, e.releases()["one"])

	answer("y", func() {}).exits(0)
	marked, err := e.helmStorage().Last("one")
	require.NoError(t, err)
	assert.Equal(t, "failed failed hunter2hunter2", fmt.Sprint(marked.Info.Status, " ", marked.Labels["status"], " ", marked.Config["password"]))
	assert.Regexp(t, `@\S+ asked to mark revision 1 of \S+ failed, as it was pending-install since .*\n +as the Kubernetes user admin\n.* has succeeded`, e.ok("history", "one").stdout)
	assert.False(t, decode[view.Rescue](e, e.ok("recover", "--release", name, "--yes", "-o", "json").stdout).Marked)
	e.ok("deploy", source)

	assert.Contains(t, e.exits(2, "recover", "--release", e.ns+"/other", "--yes").stderr, "there is no release")
	assert.Contains(t, e.exits(2, "recover", "--release", "one", "--yes").stderr, "NAMESPACE/NAME")
}

func TestALiveDeploysReleaseIsNotStuck(t *testing.T) {
	e := newEnv(t)
	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for")
	assert.Contains(t, e.exits(3, "recover", "--release", e.ns+"/one", "--yes").stderr, "decklog cancel shop")
	e.openGate()
	deploy.exits(0)
}
