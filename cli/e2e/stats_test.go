package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/query"
)

// stats returns the figures of the only package.
func (e *env) stats(args ...string) view.Stats {
	e.Helper()
	all := decode[[]view.Stats](e, e.ok(append([]string{"stats", "-o", "json"}, args...)...).stdout)
	require.Len(e, all, 1)
	return all[0]
}

// metricsOf returns the lines by which a daemon gives the same figures.
func metricsOf(s view.Stats) []string {
	labels := fmt.Sprintf(`cluster=%q,namespace_override="",package=%q,state_namespace=%q`, s.Cluster, s.Name, s.StateNamespace)
	return []string{
		fmt.Sprintf("decklog_deploys_total{%s} %d\n", labels, s.Deploys),
		fmt.Sprintf("decklog_deploy_failures_total{%s} %d\n", labels, s.Failures),
		fmt.Sprintf("decklog_rollbacks_total{%s} %d\n", labels, s.Rollbacks),
		fmt.Sprintf("decklog_deploy_duration_seconds_count{%s} %d\n", labels, s.Duration.Count),
		fmt.Sprintf("decklog_recovery_duration_seconds_count{%s} %d\n", labels, s.Recovery.Count),
		fmt.Sprintf("decklog_chart_failures_total{chart=%q,%s} %d\n", s.Charts[0].Chart, labels, s.Charts[0].Failures),
		fmt.Sprintf("decklog_cluster_info{cluster=%q,cluster_name=%q} 1\n", s.Cluster, s.ClusterName),
	}
}

func TestTeamsStatsMetricsAndReportCountTheSame(t *testing.T) {
	e, daemon := newTeam(t, "--listen", "127.0.0.1:0")
	good := e.shop(config("db", "1"), app("web", "one"))
	e.job().ok("deploy", good)
	e.job().ok("deploy", good)
	e.job().exits(1, "deploy", e.shop(config("db", "1"), app("web", "not-found")), "--on-failure", "keep", "--grace", "1s")

	reader := e.job()
	assert.NotZero(t, reader.stats("shop").FailingSince)
	daemon.process.awaitMetrics("decklog_outage_start_timestamp_seconds{", `package="shop",phase="Failed"`)

	e.job().ok("rollback", "shop", "--yes")
	team := reader.stats("shop", "--since", "90d")
	assert.Equal(t, []int{2, 1, 1, 1}, []int{team.Deploys, team.Failures, team.Unchanged, team.Rollbacks})
	assert.Equal(t, []query.ChartFailures{{Chart: "web", Failures: 1}}, team.Charts)
	assert.Zero(t, team.FailingSince)
	daemon.process.awaitMetrics(append(metricsOf(team), `package="shop",phase="Ready"`)...)
	assert.Contains(t, reader.exits(2, "stats", "shpo").stderr, `"shpo"`)

	page := reader.ok("history", "shop", "-o", "html").stdout
	for _, want := range []string{`">passed`, "Deploys <b>2</b>", "Failures <b>1</b>", "Mended by", ">" + team.ClusterName + "</th>"} {
		assert.Contains(t, page, want)
	}
}

func TestHomesStatsAndMetricsCountTheSame(t *testing.T) {
	t.Parallel()
	e := envWith(t, plain, "").withoutDaemon()
	e.ok("deploy", e.shop(app("web", "one")))
	e.exits(1, "deploy", e.shop(app("web", "not-found")), "--on-failure", "rollback", "--grace", "1s")
	own := e.stats()
	assert.Equal(t, []int{2, 1}, []int{own.Deploys, own.Failures})
	require.NotNil(t, own.Recovery, "the policy has put the package right")
	e.daemon("--listen", "127.0.0.1:0").awaitMetrics(metricsOf(own)...)
}
