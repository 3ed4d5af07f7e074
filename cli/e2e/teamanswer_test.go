package e2e

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

func TestQueriesAnswerForTheTeamFromAFreshHome(t *testing.T) {
	reader, n := newFleet(t)
	reader.withoutDaemon()
	job := func() *env { return reader.otherMachine().withoutDaemon() }
	assert.Contains(t, reader.ok("list").stderr, "knows nothing of the cluster", "an empty stream is no error")

	// Each job has a digest key of its own.
	for _, value := range []string{"1", "2", "1"} {
		runner := job()
		runner.ok("deploy", runner.shop(config("one", value), app("web", "nginx:1")))
	}
	listed := reader.ok("list")
	assert.Regexp(t, `shop .*Ready +Deployed +2/2`, listed.stdout)
	assert.Regexp(t, `^For cluster \S+, from the team's history in NATS at \S+\n$`, listed.stderr)
	assert.Contains(t, reader.ok("list", "--local").stderr, "knows nothing of the cluster")
	assert.Len(t, decode[[]view.LogEntry](reader, reader.ok("log", "-o", "json").stdout), 3)
	assert.Contains(t, reader.ok("diff", "shop", "--from", "2", "--to", "3").stdout, "data.value")
	reader.ok("diff", "shop", "--from", "1", "--to", "3", "--exit-code")
	assert.Contains(t, reader.exits(1, "diff", "shop", "--from", "1", "--to", "3", "--exit-code", "--all-clusters").stdout, "different digest keys")

	require.NoError(t, n.stream().DeleteMsg(t.Context(), 3))
	reader.ok("failed", "shop", "--exit-code")
	assert.Contains(t, reader.exits(2, "failed", "--exit-code", "--check-timeout=0").stderr, "the stream lacks events")
	assert.Contains(t, reader.exits(2, "failed", "shpo", "--exit-code").stderr, `no package "shpo"`)

	// This job's failure stays in its own home.
	unheard := job()
	unheard.vars = []string{"DECKLOG_NO_DAEMON=1"}
	unheard.exits(1, "deploy", unheard.shop(config("one", "1"), app("web", "nginx:not-found")), "--on-failure=keep", "--grace=1s")
	assert.Contains(t, reader.ok("status", "shop").stderr, "the team's history is stale for shop")
	assert.Contains(t, reader.exits(1, "failed", "--exit-code", "--all-clusters").stdout, "it is Failed at generation 4")

	var images []string
	for _, running := range decode[[]view.RunningImage](unheard, unheard.ok("list", "--image", "nginx", "-o", "json", "--nats", n.server.URL()).stdout) {
		images = append(images, running.Image+" "+running.HelmStatus)
	}
	assert.Equal(t, []string{"nginx:not-found failed", "nginx:1 deployed"}, images)
	assert.Equal(t, 3, reader.status().Generation, "that query published nothing")

	refreshed := decode[view.Package](reader, reader.ok("status", "shop", "--refresh", "-o", "json").stdout)
	assert.Equal(t, events.PhaseFailed, refreshed.Phase)
	assert.Empty(t, refreshed.Stale)
	unheard.ok("ledger", "flush", "--nats", n.server.URL())
	assert.Len(t, decode[[]view.Failure](reader, reader.ok("failed", "shop", "--all", "-o", "json").stdout), 1)
}

func TestAMirrorOutOfReachIsSaidSo(t *testing.T) {
	e, _ := newFleet(t)
	e.withoutDaemon().ok("deploy", e.shop(config("one", "1")))
	silent, err := net.Listen("tcp", "127.0.0.1:0") // the kernel accepts for it
	require.NoError(t, err)
	hanging := "--nats=" + silent.Addr().String()

	alone := e.ok("list", hanging)
	assert.Contains(t, alone.stdout, "shop")
	assert.Regexp(t, `team's history cannot be read: .*; this answer for cluster \S+ is from this home's ledger alone`, alone.stderr)
	require.NoError(t, silent.Close())

	e.ok("failed", "--exit-code", hanging)
	e.exits(2, "failed", "--exit-code", "--check-timeout=0", hanging)
	partial := e.exits(2, "log", "-o", "csv", hanging)
	assert.Contains(t, partial.stderr, "--local")
	assert.Empty(t, partial.stdout)
	assert.NotContains(t, e.ok("log", "-o", "csv", "--local", hanging).stderr, "NATS")

	fresh := e.otherMachine()
	assert.Empty(t, fresh.exits(2, "log", hanging).stdout)
	require.NoError(t, os.Remove(fresh.kubeconfig))
	assert.Contains(t, fresh.ok("list").stderr, "For all clusters")
	fresh.pointAt(fresh.cluster)
}
