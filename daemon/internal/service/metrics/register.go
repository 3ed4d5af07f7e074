package metrics

import "github.com/prometheus/client_golang/prometheus"

// Register adds the metrics that a service keeps itself.
func (m *Metrics) Register(collectors ...prometheus.Collector) {
	m.registry.MustRegister(collectors...)
}
