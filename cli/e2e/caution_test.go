package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAConflictStopsAChartBeforeItsMigration(t *testing.T) {
	byDeployAndInstall(t, func(e *env, apply func(component) []string) {
		chart := func(version string) []string {
			return apply(config("shop", "1").with(configMap("other", version) + hookJob("migrate", "ok", "pre-install,pre-upgrade", "before-hook-creation")))
		}
		e.ok(chart("1")...)
		migration := e.jsonpath("job/migrate", "{.metadata.uid}")
		e.edit("shop", "edited")

		assert.Contains(e, e.exits(1, append(chart("2"), "--dry-run")...).stderr, `conflict with "kubectl-patch"`)
		assert.Contains(e, e.exits(1, chart("2")...).stdout, `conflict with "kubectl-patch"`)
		assert.Equal(e, migration, e.jsonpath("job/migrate", "{.metadata.uid}"))
		assert.Equal(e, []string{"deployed"}, e.releases()["shop"])

		e.ok("drift", "--repair", "--yes")
		e.ok(chart("2")...)
		assert.NotEqual(e, migration, e.jsonpath("job/migrate", "{.metadata.uid}"))

		e.edit("shop", "edited")
		e.ok(append(chart("3"), "--force-conflicts")...)
		assert.Equal(e, "1 3", e.value("shop")+" "+e.value("other"))
	})
}

func TestANameAloneDoesNotLeadOutOfTheContextsNamespace(t *testing.T) {
	e := newEnv(t)
	useNamespace := func(name string) {
		e.spawn(e.cluster.Bin+"/kubectl", "--kubeconfig", e.kubeconfig, "config", "set-context", "--current", "--namespace", name).exits(0)
	}
	e.ok(e.installFiles(map[string]string{"templates/cm.yaml": configMap("shop", "1")})...)
	useNamespace("staging")
	e.awaitNoDaemon()
	for _, command := range []string{"remove", "rollback"} {
		assert.Contains(t, e.exits(2, command, "shop", "--yes").stderr, "the context's namespace staging has no package shop; pass -n "+e.ns)
	}
	assert.Contains(t, e.exits(2, "remove", "shop", "--yes", "-n", "staging").stderr, "in the namespace staging")
	assert.Equal(t, "1", e.value("shop"))

	useNamespace(e.ns)
	e.ok("remove", "shop", "--yes")
}
