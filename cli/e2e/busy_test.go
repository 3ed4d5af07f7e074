package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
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
