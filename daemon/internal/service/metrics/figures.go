package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/decklog/decklog/daemon/query"
)

var (
	deployCount     = figureDesc("decklog_deploys_total", "Deploys that changed something or failed.")
	failedDeploys   = figureDesc("decklog_deploy_failures_total", "Deploys that failed or were interrupted.")
	rollbackCount   = figureDesc("decklog_rollbacks_total", "Rollbacks that succeeded.")
	chartFailures   = figureDesc("decklog_chart_failures_total", "Failed deploys in which a chart failed.", "chart")
	deployDuration  = figureDesc("decklog_deploy_duration_seconds", "How long the successful deploys that changed something took.")
	timeToRecover   = figureDesc("decklog_recovery_duration_seconds", "How long it took from the start of a failed deploy until the package was right.")
	failingSince    = figureDesc("decklog_outage_start_timestamp_seconds", "The start of the failed deploy from which a package has yet to recover.")
	clusterInfo     = prometheus.NewDesc("decklog_cluster_info", "Always 1; the labels give a cluster's name.", []string{"cluster", "cluster_name"}, nil)
	historyReadTime = prometheus.NewDesc("decklog_history_read_timestamp_seconds", "When the figures of deploys were last known to be current, or 0.", nil, nil)

	figureDescs = []*prometheus.Desc{
		deployCount, failedDeploys, rollbackCount, chartFailures, deployDuration, timeToRecover, failingSince, clusterInfo, historyReadTime,
	}
)

func figureDesc(name, help string, moreLabels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, slices.Concat(packageLabels, moreLabels), nil)
}

// collect gives the figures of `decklog stats` as metrics.
func (r reading) collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(historyReadTime, prometheus.GaugeValue, float64(max(r.checked.Unix(), 0)))
	for _, c := range r.clusters.Entries() {
		out <- prometheus.MustNewConstMetric(clusterInfo, prometheus.GaugeValue, 1, c.Identity, c.Name)
	}
	for _, s := range r.stats {
		labels := labelsOf(s.Key)
		count := func(desc *prometheus.Desc, n int, more ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), slices.Concat(labels, more)...)
		}
		count(deployCount, s.Deploys)
		count(failedDeploys, s.Failures)
		count(rollbackCount, s.Rollbacks)
		for _, c := range s.Charts {
			count(chartFailures, c.Failures, c.Chart)
		}
		out <- summaryOf(deployDuration, s.Durations, labels)
		out <- summaryOf(timeToRecover, s.Recoveries(), labels)
		if outage := s.Unrecovered(); outage != nil {
			out <- prometheus.MustNewConstMetric(failingSince, prometheus.GaugeValue, float64(outage.Since.Unix()), labels...)
		}
	}
}

func summaryOf(desc *prometheus.Desc, durations query.Durations, labels []string) prometheus.Metric {
	var sum float64
	for _, d := range durations {
		sum += d.Seconds()
	}
	var quantiles map[float64]float64
	if len(durations) > 0 {
		quantiles = map[float64]float64{0.5: durations.Median().Seconds(), 0.95: durations.P95().Seconds()}
	}
	return prometheus.MustNewConstSummary(desc, uint64(len(durations)), sum, quantiles, labels...)
}
