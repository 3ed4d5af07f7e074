package view

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestEffectOf(t *testing.T) {
	for name, tt := range map[string]struct {
		kind         events.StepKind
		cleanup      bool
		outcome      events.Outcome
		before, want effect
	}{
		"an upgrade":                    {events.StepApply, false, events.Succeeded, chartUnchanged, chartChanged},
		"an unchanged chart":            {events.StepApply, false, events.Skipped, chartUnchanged, ""},
		"a step that never began":       {events.StepApply, false, "", chartUnchanged, chartNotReached},
		"an unknown outcome":            {events.StepApply, false, events.Undetermined, chartUnchanged, chartFailed},
		"a revert of the failed chart":  {events.StepRollback, true, events.Succeeded, chartFailed, ""},
		"a good install that is undone": {events.StepUninstall, true, events.Succeeded, chartChanged, chartUndone},
		"an undoing that fails":         {events.StepRollback, true, events.Failed, chartChanged, ""},
		"an uninstall":                  {events.StepUninstall, false, events.Succeeded, "", chartRemoved},
		"deleting Helm's records":       {events.StepPurge, false, events.Succeeded, chartRemoved, ""},
	} {
		step := &projector.StepState{Step: events.Step{StepRef: events.StepRef{Kind: tt.kind}, Cleanup: tt.cleanup}, Last: projector.Result{Outcome: tt.outcome}}
		if tt.outcome != "" {
			step.Tries = 1
		}
		assert.Equal(t, tt.want, effectOf(step, tt.before), name)
	}
}
