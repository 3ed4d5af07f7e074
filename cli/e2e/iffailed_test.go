package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/sandbox"
)

func TestRollbackIfFailedSettlesWhatAVanishedRunnerLeft(t *testing.T) {
	e := newEnv(t).hurried().withoutDaemon()
	e.ok("deploy", e.shop(app("one", "first")))
	e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment").kill()
	e.deleteHome()

	next := e.job()
	assert.Contains(t, next.ok("rollback", "shop", "--yes", "--if-failed").stdout, "shop is Ready at generation 3")
	assert.Equal(t, "first", next.value("one"))
}

func TestRollbackIfFailedUndoesAFailureOfHelms(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "old")))
	e.ok("deploy", e.shop(config("one", "good")))
	require.Error(t, e.tryHelmUpgrade("one", config("one", "bad").with(configMap("Invalid", "name"))))

	assert.Contains(t, e.job().ok("rollback", "shop", "--yes", "--if-failed").stdout, "shop is Ready at generation 3")
	assert.Equal(t, "good", e.value("one"))
	assert.Contains(t, e.job().ok("rollback", "shop", "--yes", "--if-failed").stderr, "not rolled back")
}

func TestRollbackIfFailedLeavesAnotherComponentsDeploy(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	shop := func(image, value string) string {
		web, settings := app("web", image), config("settings", value)
		web.optional, settings.optional = true, true
		return e.shop(web, settings)
	}
	e.ok("deploy", shop("first", "1"), "--components=web,settings")
	e.exits(1, "deploy", shop("not-found", "1"), "--components=web", "--grace=1ms", "--on-failure=keep")
	e.ok("deploy", shop("first", "2"), "--components=settings")

	assert.Contains(t, e.job().exits(2, "rollback", "shop", "--yes", "--if-failed").stderr, "with --components web,")
	e.job().ok("rollback", "shop", "--yes", "--if-failed", "--components=web")
	assert.Equal(t, "first 2", e.value("web")+" "+e.value("settings"))
}

func TestRollbackThatChangesNothingNeedsAReadyRelease(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	web := app("one", "gated")
	deploy := e.start("deploy", e.shop(web)).awaitSaying("waiting for Deployment")
	e.openGate()
	deploy.exits(0)
	e.kubectl("label", "namespace", e.ns, sandbox.GateLabel+"-")
	e.kubectl("delete", "pod", "--selector=app=one")
	e.await("the pod to be missed", func() bool { return e.jsonpath("deployment/one", "{.status.availableReplicas}") == "" })
	web.onDeploy = "{before: [{cmd: exit 1}]}"
	e.exits(1, "deploy", e.shop(web))

	assert.Contains(t, e.job().exits(2, "rollback", "shop", "--yes", "--if-failed").stderr, "but is not ready in "+e.ns+"/one")
	e.openGate()
	e.kubectl("rollout", "status", "deployment/one")
	assert.Contains(t, e.job().ok("rollback", "shop", "--yes", "--if-failed").stdout, "shop is Ready")
}
