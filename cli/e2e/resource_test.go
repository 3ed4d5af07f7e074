package e2e

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

// newCRDEnv starts a parallel test on the cluster that has the Package CRD.
func newCRDEnv(t *testing.T) *env {
	t.Parallel()
	e := envOn(t, withCRD)
	e.ok("daemon", "--crd", "--until-idle")
	return e
}

func (e *env) deletePackage() { e.kubectl("delete", "-n", e.state, "package/shop", "--wait=false") }

func (e *env) packageField(jsonpath string) string {
	fields, _ := e.lookUp("package/shop", jsonpath)
	return fields
}

func TestAFieldThatTheCRDLacksCausesNoWarning(t *testing.T) {
	e := newCRDEnv(t)
	var renamed atomic.Bool
	rename := func(_ http.ResponseWriter, r *http.Request, request string) bool {
		if body, _ := io.ReadAll(r.Body); hasAll(request, []string{"/packages/shop/status", `"result"`}) {
			renamed.Store(true)
			r.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), `"result"`, `"future"`)))
		} else {
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		return false
	}
	e.viaProxy().intercept.Store(&rename)
	assert.NotContains(t, e.exits(1, "deploy", e.shop(config("one", "1").with(rejected))).stderr, "unknown field")
	assert.True(t, renamed.Load())
	assert.Equal(t, "Failed", e.packageField("{.status.phase}"))
}

func TestPackageResourceShowsTheState(t *testing.T) {
	e := newCRDEnv(t)
	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	assert.Equal(t, "Deploying False Deploying", e.packageField("{.status.phase} {.status.conditions[0].status} {.status.charts[0].status}"))
	e.openGate()
	e.kubectl("wait", "-n", e.state, "package/shop", "--for=condition=Ready", "--timeout", waitTimeout.String())
	deploy.exits(0)

	assert.Equal(t, "1 1 0 Succeeded", e.packageField("{.metadata.generation} {.status.observedGeneration} {.status.retryAttempt} {.status.charts[0].status}"))
	assert.Regexp(t, `NAME +VERSION +PHASE +REASON +READY.*\nshop +1.0.0 +Ready +Deployed +True`, e.kubectl("get", "packages", "-n", e.state))
	assert.Regexp(t, `(?s)Events:.*DeployStarted.*DeploySucceeded`, e.kubectl("describe", "-n", e.state, "package/shop"))

	e.ok("remove", "shop", "--yes")
	assert.Empty(t, e.packageField("{.metadata.name}"))
}

func TestDeletionWaitsForADaemon(t *testing.T) {
	e := newCRDEnv(t).withoutDaemon()
	source := e.shop(config("one", "1"))
	e.ok("deploy", source)
	e.deletePackage()
	assert.Contains(t, e.exits(2, "deploy", source).stderr, "its removal is not done")

	e.ok("daemon", "--until-idle")
	e.expectNothingLeft()
	e.ok("deploy", source)
	assert.Equal(t, "Ready", e.packageField("{.status.phase}"))
}

func TestDaemonRunsNoCommandFromTheCluster(t *testing.T) {
	e := newCRDEnv(t)
	e.otherMachine().ok("deploy", e.shop(config("one", "1").withOnRemove("{before: ["+note("ran")+"]}")), "--no-daemon")
	e.daemon("--crd")
	e.deletePackage()

	e.awaitPhase("RemovalFailed")
	e.expect(events.PhaseRemovalFailed, events.ReasonUnconfirmed)
	assert.Empty(t, e.notes())
	assert.Equal(t, "1", e.value("one"))
	e.ok("remove", "shop", "--yes")
	assert.Equal(t, []string{"ran"}, e.notes())
}

func TestDeletingTheStateNamespaceUninstallsNothing(t *testing.T) {
	t.Parallel()
	for _, by := range []string{"daemon", "rebuild"} {
		t.Run(by, func(t *testing.T) {
			e := newCRDEnv(t).withoutDaemon()
			e.ok("deploy", e.shop(config("one", "1")))
			if by == "daemon" {
				e.daemon()
			}
			e.kubectl("delete", "namespace", e.state, "--wait="+map[string]string{"daemon": "true", "rebuild": "false"}[by])
			e.await("the secret to go", func() bool { return e.secret() == nil })

			e.ok("rebuild")
			assert.Equal(t, []string{"one Succeeded: one=Succeeded"}, e.recorded())
			assert.Equal(t, "Ready", e.packageField("{.status.phase}{.metadata.deletionTimestamp}"))
			assert.Len(t, payloads[events.OperationStarted](e), 1)
		})
	}
}

// This one is not parallel, so it has the cluster before the others that need the CRD.
func TestDeletingTheCRDUninstallsNothing(t *testing.T) {
	e := envOn(t, withCRD)
	e.ok("deploy", e.shop(config("one", "1")), "--no-daemon")
	daemon := e.daemon("--crd")
	elsewhere := envOn(t, withCRD)
	elsewhere.ok("deploy", elsewhere.shop(config("one", "1")), "--no-daemon")
	e.await("a Package for what was deployed before the CRD", func() bool { return e.packageField("{.status.phase}") == "Ready" })

	e.kubectl("delete", "crd", "packages.decklog.dev", "--timeout", waitTimeout.String())
	daemon.signal(syscall.SIGTERM).exits(0)
	assert.Equal(t, "1", e.value("one"))
	e.expect(events.PhaseReady, events.ReasonDeployed)
	e.ok("remove", "shop", "--yes")
}
