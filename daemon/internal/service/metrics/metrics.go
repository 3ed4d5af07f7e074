// Package metrics serves the daemon's health checks and its metrics for Prometheus.
package metrics

import (
	"context"
	"errors"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

var (
	packageLabels = []string{"cluster", "state_namespace", "package", "namespace_override"}

	ledgerEvents = prometheus.NewDesc("decklog_ledger_events", "Events in the ledger.", nil, nil)
	mirrorLag    = prometheus.NewDesc("decklog_mirror_lag_events", "Events that NATS has yet to acknowledge.", nil, nil)
	openCount    = prometheus.NewDesc("decklog_operations_open", "Operations that have started and not finished.", nil, nil)
	blockedCount = prometheus.NewDesc("decklog_recoveries_blocked", "Packages whose recovery cannot go on.", nil, nil)
	failureCount = prometheus.NewDesc("decklog_package_failures", "Charts and components of a package that are failing.", packageLabels, nil)
	driftCount   = prometheus.NewDesc("decklog_package_drift", "Objects and releases of a package that have a drift on record.", packageLabels, nil)
	packagePhase = prometheus.NewDesc("decklog_package_phase", "Always 1; the labels say where a package stands.",
		slices.Concat(packageLabels, []string{"phase", "reason"}), nil)
)

// labelsOf returns the values of packageLabels.
func labelsOf(key events.Key) []string {
	return []string{key.Cluster, key.StateNamespace, key.Package, key.Override}
}

// Metrics counts what this process does, and reads the rest from the ledger at each scrape.
type Metrics struct {
	// WatchesFailing is for the watches to keep up to date.
	WatchesFailing prometheus.Gauge

	registry                   *prometheus.Registry
	history                    *historyCache
	resumed, restored, settled prometheus.Counter
}

// New returns the metrics of a daemon that serves a home, and mirrors it to nats. If that
// mirror is shared, the metrics of packages are about the whole team.
func New(home *operation.Home, nats mirror.Config) *Metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m := &Metrics{
		WatchesFailing: prometheus.NewGauge(prometheus.GaugeOpts{Name: "decklog_watches_failing", Help: "Watches on clusters that are failing, and being tried again."}),
		registry:       prometheus.NewRegistry(),
		history:        newHistoryCache(historyReader(home, nats)),
		resumed:        counter("decklog_operations_resumed_total", "Operations that this daemon took over."),
		restored:       counter("decklog_secrets_restored_total", "Package secrets that this daemon restored."),
		settled:        counter("decklog_operations_settled_total", "Operations of other machines that this daemon settled."),
	}
	m.registry.MustRegister(ledgerCollector{home, nats, m.history}, m.resumed, m.restored, m.settled, m.WatchesFailing,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Count takes an event that the daemon has appended.
func (m *Metrics) Count(e events.Event) {
	switch payload, _ := e.Payload(); payload := payload.(type) {
	case events.OperationResumed:
		m.resumed.Inc()
	case events.SecretProjected:
		if payload.Restored {
			m.restored.Inc()
		}
	case events.OperationFinished:
		if payload.Reason == events.ReasonSettled {
			m.settled.Inc()
		}
	}
}

// ledgerCollector is the [prometheus.Collector] of the gauges that come from the ledger.
type ledgerCollector struct {
	home    *operation.Home
	nats    mirror.Config
	history *historyCache
}

func (ledgerCollector) Describe(out chan<- *prometheus.Desc) {
	ofLedger := []*prometheus.Desc{ledgerEvents, mirrorLag, openCount, blockedCount, failureCount, driftCount, packagePhase}
	for _, desc := range slices.Concat(ofLedger, figureDescs) {
		out <- desc
	}
}

func (c ledgerCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	err := parallel.Safely(func() error {
		known := c.history.get()
		known.collect(out)
		return c.read(gauge, known.teamPackages())
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(ledgerEvents, err)
	}
}

// read gives the gauges of the home, and those of the team's packages or, if that is nil, of the home's.
func (c ledgerCollector) read(gauge func(desc *prometheus.Desc, value int, labels ...string), team []*projector.Summary) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	last, lastErr := c.home.Ledger.Last(ctx)
	lag, lagErr := mirror.LagOf(ctx, c.home.Ledger, c.nats)
	packages, err := c.home.Summaries(ctx, projector.Filter{})
	if err := errors.Join(lastErr, lagErr, err); err != nil {
		return err
	}

	var open, blocked int
	for _, p := range packages {
		if p.Open {
			open++
		}
		if p.Blocked != "" {
			blocked++
		}
	}
	if team != nil {
		packages = team
	}
	for _, p := range packages {
		if p.Live {
			labels := labelsOf(p.Key)
			gauge(failureCount, len(p.Failures), labels...)
			gauge(driftCount, p.Drifted, labels...)
			gauge(packagePhase, 1, append(labels, string(p.Phase), string(p.Reason))...)
		}
	}
	gauge(ledgerEvents, int(last.Head.Seq))
	gauge(mirrorLag, int(lag.Events))
	gauge(openCount, open)
	gauge(blockedCount, blocked)
	return nil
}
