package view

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestTally(t *testing.T) {
	for want, charts := range map[string][]events.ChartProgress{
		"":                                    nil,
		"2 charts unchanged.":                 {{Result: events.ChartUnchanged}, {Result: events.ChartUnchanged}},
		"2 charts changed, 1 removed.":        {{Result: events.ChartRemoved}, {Result: events.ChartInstalled}, {Result: events.ChartRolledBack}},
		"1 chart interrupted, 1 not reached.": {{Result: events.ChartInterrupted}, {Result: events.ChartNotReached}},
		"1 chart changed, 1 failed, 1 undone.": {
			{Result: events.ChartUpgraded, Undo: events.ChartFailed},
			{Result: events.ChartInstalled, Undo: events.ChartRemoved},
			{Result: events.ChartFailed, Undo: events.ChartRolledBack},
		},
	} {
		counted := tally{}
		for i, chart := range charts {
			counted[events.Release{Name: strconv.Itoa(i)}] = effectOf(chart)
		}
		assert.Equal(t, want, counted.String())
	}
}
