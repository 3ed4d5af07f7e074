package engine_test

import (
	"context"
	"fmt"
	"sync"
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
		steps       []string
		projections int
	}{
		"a few charts":                {[]string{"a/apply", "b/apply", "c/apply"}, 1},
		"more than one outlook holds": {many, 2},
		"an action shows for itself":  {[]string{"a/apply", "b/action", "c/apply"}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			engine.SetMaxLag(t, time.Hour)
			s := newSystem(t)
			assert.Equal(t, events.Succeeded, s.complete(plan(events.Deploy, events.Policy{}, c.steps...)).Outcome)
			assert.Equal(t, c.projections, s.outlooks)
		})
	}
}

func TestASlowTryTakesBackTheOutlook(t *testing.T) {
	engine.SetMaxLag(t, time.Millisecond)
	s, takenBack := newSystem(t), make(chan struct{})
	s.tookBack = sync.OnceFunc(func() { close(takenBack) })
	s.scripts["a/apply"] = func(context.Context, *engine.Try) (events.Outcome, error) {
		<-takenBack
		s.mu.Lock()
		defer s.mu.Unlock()
		assert.Len(t, s.shown.State.Releases(), 1)
		assert.Empty(t, s.shown.Outlook.Charts)
		return events.Succeeded, nil
	}
	assert.Equal(t, events.Succeeded, s.complete(plan(events.Deploy, events.Policy{}, "a/apply", "b/apply")).Outcome)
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
