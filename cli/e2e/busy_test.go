package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
)

func TestRefreshShowsWhatAnotherMachineIsDeploying(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(app("one", "first")))
	earlier := e.job()
	assert.Regexp(t, "shop .* Ready", earlier.ok("list", "--refresh").stdout)
	recorded := earlier.history()

	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	assert.Regexp(t, "shop .* Deploying", e.job().ok("list", "--refresh").stdout)
	assert.Regexp(t, `(?s)Phase: +Deploying.*has not ended.*Generation: 2 \(ended Ready: 1\)`, earlier.ok("status", "shop", "--refresh").stdout)
	assert.Len(t, earlier.history(), len(recorded), "only the holder of the Lease records")

	e.openGate()
	deploy.exits(0)
	assert.Regexp(t, "shop .* Ready", earlier.ok("list", "--refresh").stdout)
}

func TestRollbackDoesNotUndoTheDeployThatItWaitedFor(t *testing.T) {
	t.Parallel()
	for name, homeOf := range map[string]func(*env) *env{"same home": func(e *env) *env { return e }, "other home": (*env).job} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).withoutDaemon()
			e.ok("deploy", e.shop(app("one", "first")))
			deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
			other := homeOf(e)
			rollback := other.start("rollback", "shop", "--yes").awaitSaying("shop: waiting for")
			ifFailed := e.job().start("rollback", "shop", "--yes", "--if-failed").awaitSaying("shop: waiting for")
			e.openGate()
			deploy.exits(0)

			assert.Contains(t, ifFailed.exits(0).stderr, "not rolled back, as its phase is Ready")
			assert.Contains(t, rollback.exits(2).stderr, "became Ready at generation 2 while this rollback waited")
			assert.Equal(t, "gated", e.value("one"))
			other.ok("rollback", "shop", "--yes")
			assert.Equal(t, "first", e.value("one"))
		})
	}
}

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
	theirs, err := loader.Load(e.chartOf(config("one", "bad").with(configMap("Invalid", "name"))))
	require.NoError(t, err)
	upgrade := action.NewUpgrade(e.helm())
	upgrade.Namespace = e.ns
	_, err = upgrade.Run("one", theirs, nil)
	require.Error(t, err)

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
