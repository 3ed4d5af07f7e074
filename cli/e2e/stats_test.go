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

func TestStatsMetricsAndTheReportCountTheSame(t *testing.T) {
	first, _ := newFleet(t)
	job := func() *env { return first.otherMachine().withoutDaemon() }
	good := first.withoutDaemon().shop(config("db", "1"), app("web", "one"))
	second := job()
	first.ok("deploy", good)
	second.ok("deploy", good)
	second.exits(1, "deploy", second.shop(config("db", "1"), app("web", "not-found")), "--on-failure", "keep", "--grace", "1s")
	for _, e := range []*env{first, second} {
		e.ok("ledger", "flush")
	}

	reader := job()
	service := job().daemon("--listen", "127.0.0.1:0")
	assert.NotZero(t, reader.stats().FailingSince)
	service.awaitMetrics("decklog_outage_start_timestamp_seconds{", `package="shop",phase="Failed"`)

	second.ok("rollback", "shop", "--yes")
	second.ok("ledger", "flush")
	team := reader.stats("shop", "--since", "90d")
	assert.Equal(t, []int{2, 1, 1, 1}, []int{team.Deploys, team.Failures, team.Unchanged, team.Rollbacks})
	assert.Equal(t, []query.ChartFailures{{Chart: "web", Failures: 1}}, team.Charts)
	assert.Zero(t, team.FailingSince)
	service.awaitMetrics(append(metricsOf(team), `package="shop",phase="Ready"`)...)
	assert.Contains(t, reader.exits(2, "stats", "shpo").stderr, `"shpo"`)

	page := reader.ok("history", "-o", "html").stdout
	for _, want := range []string{`">passed`, "of 2 ledgers", "Deploys <b>2</b>", "Failures <b>1</b>", "Mended by", ">" + team.ClusterName + "</th>"} {
		assert.Contains(t, page, want)
	}

	alone := first.otherMachine()
	alone.vars = []string{"DECKLOG_NO_DAEMON=1"}
	alone.ok("deploy", alone.shop(config("db", "2"), app("web", "one")))
	alone.exits(1, "deploy", alone.shop(config("db", "2"), app("web", "not-found")), "--on-failure", "rollback", "--grace", "1s")
	own := alone.stats()
	assert.Equal(t, []int{2, 1}, []int{own.Deploys, own.Failures})
	alone.daemon("--listen", "127.0.0.1:0").awaitMetrics(metricsOf(own)...)
}
