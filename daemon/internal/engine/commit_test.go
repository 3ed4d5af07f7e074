package engine_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func TestOnlyTheEndOfATryOnAReleaseWaitsForTheNextStart(t *testing.T) {
	engine.SetMaxHold(t, time.Hour)
	for first, onDisk := range map[string]int{"a/apply": 0, "a/action": 1} {
		s := newSystem(t)
		s.prepares = map[string]func() error{"b/apply": func() error {
			if ended := len(s.tries()); ended != onDisk {
				return fmt.Errorf("after %s, %d ends are on disk", first, ended)
			}
			return nil
		}}
		assert.Equal(t, events.Succeeded, s.complete(plan(events.Deploy, events.Policy{}, first, "b/apply")).Outcome)
	}
}

func TestTheEndOfATryIsRecordedWhateverBecomesOfTheNext(t *testing.T) {
	for name, c := range map[string]struct {
		hold    time.Duration
		prepare func(*system) error
		want    []string
	}{
		"it cannot be prepared": {time.Hour, func(*system) error { return errors.New("no answer") }, []string{"a/apply Succeeded"}},
		"it is cancelled": {time.Hour, func(s *system) error {
			s.appendAsAnother(engine.RequestCancel("decklog cancel"))
			return nil
		}, []string{"a/apply Succeeded"}},
		"it is slow to prepare": {time.Millisecond, func(s *system) error {
			for _, err := range s.home.Ledger.Follow(s.Context(), ledger.Query{Type: events.TypeStepFinished}) {
				return err
			}
			return nil
		}, []string{"a/apply Succeeded", "b/apply Succeeded"}},
	} {
		t.Run(name, func(t *testing.T) {
			engine.SetMaxHold(t, c.hold)
			s := newSystem(t)
			s.prepares = map[string]func() error{"b/apply": func() error { return c.prepare(s) }}
			_, _ = s.run(plan(events.Deploy, events.Policy{}, "a/apply", "b/apply"), 0)
			assert.Equal(t, c.want, s.tries())
		})
	}
}

func TestWhatATryNotesIsOnDiskOnceItProceedsOrEnds(t *testing.T) {
	s, start := newSystem(t), plan(events.Deploy, events.Policy{}, "a/apply")
	step := start.Steps[0].StepRef
	announce := func(name string) events.Payload {
		return events.ObjectsAnnounced{StepRef: step, Objects: []events.Object{{Kind: "Pod", Name: name}}}
	}
	onRecord := func() int {
		_, chart := s.state().Chart(step.Release)
		require.NotNil(t, chart)
		return len(chart.Objects)
	}
	s.scripts["a/apply"] = func(_ context.Context, try *engine.Try) (events.Outcome, error) {
		try.Note(announce("one"))
		assert.Zero(t, onRecord())
		err := try.Proceed()
		assert.Equal(t, 1, onRecord())
		try.Note(announce("two"))
		return events.Succeeded, err
	}
	s.complete(start)
	assert.Equal(t, 2, onRecord())
}
