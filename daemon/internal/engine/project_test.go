package engine_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/events"
)

func TestChartsShareTheProjectionThatAnnouncesThem(t *testing.T) {
	var many []string
	for i := range 40 {
		many = append(many, fmt.Sprint(i, "/apply"))
	}
	for name, c := range map[string]struct {
		lag         time.Duration
		steps       []string
		projections int
	}{
		"a few charts":                 {time.Hour, []string{"a/apply", "b/apply", "c/apply"}, 1},
		"more than one outlook holds":  {time.Hour, many, 2},
		"an action shows for itself":   {time.Hour, []string{"a/apply", "b/action", "c/apply"}, 3},
		"an outlook counts only while": {0, []string{"a/apply", "b/apply", "c/apply"}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			engine.SetMaxLag(t, c.lag)
			s := newSystem(t)
			assert.Equal(t, events.Succeeded, s.complete(plan(events.Deploy, events.Policy{}, c.steps...)).Outcome)
			assert.Equal(t, c.projections, s.projections)
		})
	}
}

func TestWhatATryAdoptsIsProjectedBeforeItGoesOn(t *testing.T) {
	engine.SetMaxLag(t, time.Hour)
	s, start := newSystem(t), plan(events.Deploy, events.Policy{}, "a/apply")
	adopted := events.ObjectsAdopted{StepRef: start.Steps[0].StepRef, Objects: []events.Object{{Kind: "Secret", Name: "theirs"}}}
	s.scripts["a/apply"] = func(_ context.Context, try *engine.Try) (events.Outcome, error) {
		assert.NoError(t, try.Record(adopted))
		return events.Succeeded, try.Proceed()
	}
	s.complete(start)
	_, chart := s.shown.State.Chart(adopted.Release)
	if assert.NotNil(t, chart) {
		assert.Equal(t, adopted.Objects, chart.Adopted)
	}
}
