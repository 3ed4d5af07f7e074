package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

func TestPersonIsRecordedAndADaemonIsNobody(t *testing.T) {
	e := newEnv(t)
	e.vars = append(e.vars, "GITHUB_ACTIONS=true", "GITHUB_ACTOR=first-attempt", "GITHUB_TRIGGERING_ACTOR=release-bot")
	e.ok("deploy", e.shop(config("one", "1")))
	deploy := e.start("deploy", e.shop(config("one", "2"), app("web", "gated"))).awaitSaying("waiting for Deployment")
	assert.Contains(t, *e.lease().Spec.HolderIdentity, "release-bot as ")
	deploy.kill()
	e.awaitPhase("Failed")
	e.awaitNoDaemon()

	people := map[bool]map[string]bool{false: {}, true: {}}
	for _, event := range e.history() {
		people[event.Actor.Daemon][event.Actor.Person] = true
	}
	assert.Equal(t, map[bool]map[string]bool{false: {"release-bot": true}, true: {"": true}}, people)
	assert.Regexp(t, `release-bot \(named by github\) and \S+ are only claims`, e.ok("history").stdout)
	assert.Len(t, eventsIn(e, e.export("--actor", "release-bot", "--type", "OperationStarted")), 2)

	next := e.job()
	assert.Contains(t, next.ok("rollback", "shop", "--dry-run").stdout, "release-bot as ", "the package secret names the generation's author")
	next.vars = append(next.vars, "DECKLOG_ACTOR=on\ncall")
	assert.Contains(t, next.exits(2, "remove", "shop", "--yes").stderr, "DECKLOG_ACTOR is not a name")
	next.vars = next.vars[:len(next.vars)-1]
}

func TestClusterIsOneFromInsideAndOutside(t *testing.T) {
	runner, _ := newFleet(t)
	inside := runner.job()
	inside.editKubeconfig(func(c *api.Cluster, _ *api.AuthInfo) {
		c.Server, c.TLSServerName = strings.Replace(c.Server, "127.0.0.1", "localhost", 1), "127.0.0.1"
	})
	runner.withoutDaemon().asDeployer(func(string) bool { return true }) // it may not read kube-system
	runner.ok("deploy", runner.shop(config("one", "1")))
	runner.ok("ledger", "flush")

	inside.daemon("--settle", "--cluster-name", "prod-eu")
	inside.await("the daemon's record", func() bool {
		return len(payloads[events.ClusterNamed](inside)) == 1 && len(payloads[events.RecordAdopted](inside)) > 0
	})
	inside.ok("ledger", "flush")
	ids := []string{runner.history()[0].Cluster, inside.history()[0].Cluster}
	require.NotEqual(t, ids[0], ids[1])

	reader := runner.job()
	reader.vars = append(reader.vars, "KUBECONFIG="+reader.write("empty", ""))
	for _, choice := range append(ids, "prod-eu") {
		listed := decode[[]view.Summary](reader, reader.ok("list", "--fleet", "--context", choice, "-o", "json").stdout)
		require.Len(t, listed, 1)
		assert.Equal(t, "prod-eu", listed[0].ClusterName)
	}
}
