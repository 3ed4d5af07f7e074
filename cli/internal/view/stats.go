package view

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
)

// Stats is a package in `decklog stats`. The counts are those of [query.Counts].
type Stats struct {
	Name           string  `json:"name"`
	Override       string  `json:"namespaceOverride"`
	StateNamespace string  `json:"stateNamespace"`
	Cluster        string  `json:"cluster"`
	ClusterName    string  `json:"clusterName"`
	Deploys        int     `json:"deploys"`
	Failures       int     `json:"failures"`
	FailureRate    float64 `json:"failureRate"`
	Interrupted    int     `json:"interrupted"`
	Cancelled      int     `json:"cancelled"`
	Unchanged      int     `json:"unchanged"`
	Rollbacks      int     `json:"rollbacks"`
	Missing        int     `json:"missingGenerations"`
	// Duration and Recovery are nil if there is nothing to measure.
	Duration *Spread `json:"duration"`
	Recovery *Spread `json:"recovery"`
	// FailingSince is the start of an outage that lasts.
	FailingSince time.Time             `json:"failingSince,omitzero"`
	Charts       []query.ChartFailures `json:"failingCharts"`
}

// Spread sums up some lengths of time.
type Spread struct {
	Count  int     `json:"count"`
	Median float64 `json:"medianSeconds"`
	P95    float64 `json:"p95Seconds"`
}

// NewStats reports on a package's figures.
func NewStats(s query.Stats, clusterName string) Stats {
	report := Stats{
		Name: s.Key.Package, Override: s.Key.Override, StateNamespace: s.Key.StateNamespace, Cluster: s.Key.Cluster, ClusterName: clusterName,
		Deploys: s.Deploys, Failures: s.Failures, FailureRate: s.FailureRate(),
		Interrupted: s.Interrupted, Cancelled: s.Cancelled, Unchanged: s.Unchanged, Rollbacks: s.Rollbacks, Missing: s.Missing,
		Duration: newSpread(s.Durations), Recovery: newSpread(s.Recoveries()), Charts: append([]query.ChartFailures{}, s.Charts...),
	}
	if outage := s.Unrecovered(); outage != nil {
		report.FailingSince = outage.Since
	}
	return report
}

func newSpread(d query.Durations) *Spread {
	if len(d) == 0 {
		return nil
	}
	return &Spread{Count: len(d), Median: d.Median().Round(time.Millisecond).Seconds(), P95: d.P95().Round(time.Millisecond).Seconds()}
}

// cells gives the median and the 95th percentile for a table.
func (s *Spread) cells() (median, p95 string) {
	if s == nil {
		return "", ""
	}
	length := func(seconds float64) string { return phrase.Length(time.Duration(seconds * float64(time.Second))) }
	return length(s.Median), length(s.P95)
}

// PrintStats prints figures as a table, and then the outages that last and the charts that fail most.
func PrintStats(w io.Writer, all []Stats) error {
	if len(all) == 0 {
		return console.Line(w, "No deploys.")
	}
	rows := [][]string{{"PACKAGE", "DEPLOYS", "FAILED", "MEDIAN", "P95", "RECOVERY", "CLUSTER"}}
	var unrecovered, charts, missing []string
	for _, s := range all {
		name, failed := phrase.Label(s.Name, s.Override), strconv.Itoa(s.Failures)
		if s.Failures > 0 {
			failed += " (" + phrase.Percent(s.Failures, s.Deploys) + ")"
		}
		median, p95 := s.Duration.cells()
		recovery, _ := s.Recovery.cells()
		rows = append(rows, []string{name, strconv.Itoa(s.Deploys), failed, median, p95, recovery, s.ClusterName})

		where := name + " in " + s.ClusterName
		if !s.FailingSince.IsZero() {
			unrecovered = append(unrecovered, where+", since "+phrase.Time(s.FailingSince))
		}
		if s.Missing > 0 {
			missing = append(missing, where+": "+phrase.Count(s.Missing, "generation"))
		}
		if len(s.Charts) > 0 {
			charts = append(charts, where+": "+phrase.FirstOf(s.Charts, describeChartFailures))
		}
	}
	var out console.Buffer
	out.Table(rows)
	out.List("\nNot recovered yet:", unrecovered)
	out.List("\nCharts that fail most:", charts)
	out.List("\nNot in the history, and so not counted:", missing)
	return out.PrintTo(w)
}

func describeChartFailures(c query.ChartFailures) string {
	return fmt.Sprintf("%s (%d)", c.Chart, c.Failures)
}
