package engine_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
)

// putOnRecord gives the package the charts that some steps deploy.
func (s *system) putOnRecord(steps ...string) {
	record := events.Record{Phase: events.PhaseReady}
	for _, step := range plan(events.Deploy, events.Policy{}, steps...).Steps {
		record.Components = append(record.Components, events.Component{Name: step.Component, Charts: []events.Chart{{Release: step.Release}}})
	}
	s.appendAsAnother(home.Always("", events.RecordAdopted{Record: record}))
}

func TestOnlyChartsOnRecordShareAProjection(t *testing.T) {
	var many []string
	for i := range 40 {
		many = append(many, fmt.Sprint(i, "/apply"))
	}
	few := []string{"a/apply", "b/apply", "c/apply"}
	for name, c := range map[string]struct {
		onRecord, steps []string
		projections     int
	}{
		"a redeploy":                  {few, few, 1},
		"more than one outlook holds": {many, many, 2},
		"an action shows for itself":  {few, []string{"a/apply", "b/action", "c/apply"}, 3},
		"each new chart does":         {nil, few, 4},
		"a new chart among others":    {[]string{"a/apply", "c/apply"}, few, 2},
	} {
		t.Run(name, func(t *testing.T) {
			engine.SetMaxLag(t, time.Hour)
			s := newSystem(t)
			s.putOnRecord(c.onRecord...)
			assert.Equal(t, events.Succeeded, s.complete(plan(events.Deploy, events.Policy{}, c.steps...)).Outcome)
			assert.Equal(t, c.projections, s.projections)
		})
	}
}

func TestASlowTryIsProjectedThoughTheOutlookHasIt(t *testing.T) {
	s, start := newSystem(t), plan(events.Deploy, events.Policy{}, "a/apply")
	s.putOnRecord("a/apply")
	engine.SetMaxLag(t, 50*time.Millisecond)
	s.scripts["a/apply"] = func(context.Context, *engine.Try) (events.Outcome, error) {
		assert.Eventually(t, func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.shown.State.Operation.Steps[0].Running
		}, time.Minute, time.Millisecond)
		return events.Succeeded, nil
	}
	s.complete(start)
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
