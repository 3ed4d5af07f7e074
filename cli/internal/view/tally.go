package view

import (
	"fmt"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// effect is what a command has done to a chart.
type effect string

const (
	chartChanged     effect = "changed"
	chartRemoved     effect = "removed"
	chartFailed      effect = "failed"
	chartInterrupted effect = "interrupted"
	chartUndone      effect = "undone"
	chartNotReached  effect = "not reached"
	chartUnchanged   effect = "unchanged"
)

// tally has the effect on each release of a package.
type tally map[events.Release]effect

func newTally(results []operation.Result) tally {
	t := tally{}
	for _, release := range results[len(results)-1].Package.Releases() {
		t[release] = chartUnchanged
	}
	for _, result := range results {
		if result.Operation == nil {
			continue
		}
		for _, chart := range result.Operation.ChartProgress() {
			if chart.Release != (events.Release{}) {
				t[chart.Release] = effectOf(chart)
			}
		}
	}
	return t
}

func effectOf(chart events.ChartProgress) effect {
	switch chart.Result {
	case events.ChartUnchanged, events.ChartCompleted:
		return chartUnchanged
	case events.ChartPending, events.ChartNotReached:
		return chartNotReached
	case events.ChartFailed:
		return chartFailed
	case events.ChartInProgress, events.ChartInterrupted:
		return chartInterrupted
	case events.ChartRemoved:
		return chartRemoved
	case events.ChartInstalled, events.ChartUpgraded, events.ChartRolledBack:
	}
	if chart.Undo.Done() {
		return chartUndone
	}
	return chartChanged
}

// String counts the charts of each effect, as in "1 chart changed, 8 unchanged.", or is empty if there are none.
func (t tally) String() string {
	counts := map[effect]int{}
	for _, e := range t {
		counts[e]++
	}
	return describeCounts(counts)
}

// CountCharts words how many charts a repair has changed, and how many it has not.
func CountCharts(changed, unchanged int) string {
	counts := map[effect]int{}
	counts[chartChanged], counts[chartUnchanged] = changed, unchanged
	return describeCounts(counts)
}

func describeCounts(counts map[effect]int) string {
	var parts []string
	for _, e := range []effect{chartChanged, chartRemoved, chartFailed, chartInterrupted, chartUndone, chartNotReached, chartUnchanged} {
		switch n := counts[e]; {
		case n > 0 && parts == nil:
			parts = append(parts, fmt.Sprint(phrase.Count(n, "chart"), " ", e))
		case n > 0:
			parts = append(parts, fmt.Sprint(n, " ", e))
		}
	}
	if parts == nil {
		return ""
	}
	return strings.Join(parts, ", ") + "."
}
