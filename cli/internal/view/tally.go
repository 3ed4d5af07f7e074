package view

import (
	"fmt"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// effect is what a command has done to a chart.
type effect string

const (
	chartChanged    effect = "changed"
	chartRemoved    effect = "removed"
	chartFailed     effect = "failed"
	chartUndone     effect = "undone"
	chartNotReached effect = "not reached"
	chartUnchanged  effect = "unchanged"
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
		for _, step := range result.Operation.Steps {
			if after := effectOf(step, t[step.Release]); after != "" {
				t[step.Release] = after
			}
		}
	}
	return t
}

// effectOf returns a chart's effect after a step, given that of the steps before. It is empty if the step makes no difference.
func effectOf(step *projector.StepState, before effect) effect {
	switch {
	case step.Kind != events.StepApply && step.Kind != events.StepRollback && step.Kind != events.StepUninstall && step.Kind != events.StepRepair:
		return ""
	case step.Cleanup && before == chartChanged && step.Last.Outcome == events.Succeeded:
		return chartUndone
	case step.Cleanup || step.Last.Outcome == events.Skipped:
		return ""
	case step.Tries == 0:
		return chartNotReached
	case step.Last.Outcome != events.Succeeded:
		return chartFailed
	case step.Kind == events.StepUninstall:
		return chartRemoved
	}
	return chartChanged
}

// String counts the charts of each effect, as in "1 chart changed, 8 unchanged.", or is empty if there are none.
func (t tally) String() string {
	counts := map[effect]int{}
	for _, e := range t {
		counts[e]++
	}
	var parts []string
	for _, e := range []effect{chartChanged, chartRemoved, chartFailed, chartUndone, chartNotReached, chartUnchanged} {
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
