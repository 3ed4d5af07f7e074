package engine_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// panicky is a step that succeeds, unless one of the goroutines that work for it panics.
type panicky struct {
	step events.Step
	trip func(place string)
}

func (p panicky) Prepare(context.Context, *projector.Package) (engine.Intent, error) {
	p.trip("prepare")
	return engine.Intent{Projection: engine.OnProceed}, nil
}

func (p panicky) Run(_ context.Context, t *engine.Try) (events.StepFinished, error) {
	p.trip("run")
	t.Waiting("a pod")
	return events.StepFinished{StepRef: p.step.StepRef, Outcome: events.Succeeded}, t.Proceed()
}

func (p panicky) Resolve(context.Context, *engine.Try) (events.StepFinished, error) {
	p.trip("resolve")
	return events.StepFinished{StepRef: p.step.StepRef, Outcome: events.Undetermined, Reason: events.ReasonInterrupted}, nil
}

// runPanicking runs an operation of one step, with a panic at each of some places.
func runPanicking(t *testing.T, kind events.OperationKind, places ...string) (*system, error) {
	trip := func(reached string) {
		if slices.Contains(places, reached) {
			panic("oh")
		}
	}
	s := newSystem(t)
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	owner, _, err := engine.Own(ctx, stop, engine.Config{
		Writer: home.Writer{Home: s.home, Appended: func(events.Event) {}}, Key: key, Redact: strings.ToUpper, Notice: func(string) {},
		Waiting: func(events.StepRef, string) { trip("waiting") },
	})
	require.NoError(t, err)
	opening, err := owner.Record(home.Always(operationID, plan(kind, events.Policy{}, "a/apply")))
	require.NoError(t, err)
	_, err = owner.Run(opening, engine.Effects{
		Step: func(planned events.Step) engine.Step { return panicky{planned, trip} },
		Project: func() (projector.Shown, error) {
			if s.state().Operation.Steps[0].Tries > 0 {
				trip("project")
			}
			return projector.Shown{State: s.state()}, nil
		},
		Notify: func(*projector.Operation, ...events.Event) {},
	})
	return s, err
}

func TestPanicInTheProjectionForAStepFailsThatStep(t *testing.T) {
	s, err := runPanicking(t, events.Deploy, "project")
	require.NoError(t, err)
	assert.Equal(t, []string{"a/apply " + string(events.Failed)}, s.tries())
	assert.Contains(t, s.state().Message, "PANIC: OH")
}

func TestPanicInAStepFailsIt(t *testing.T) {
	for _, kind := range []events.OperationKind{events.Deploy, events.Rollback, events.Remove} {
		s, err := runPanicking(t, kind, "run")
		require.NoError(t, err, kind)
		assert.Equal(t, []string{"a/apply " + string(events.Failed)}, s.tries(), kind)
		assert.False(t, s.state().Open(), kind)
		assert.Contains(t, s.state().Message, "PANIC: OH", kind)
	}
}

func TestPanicThatLeavesNoOutcomeLeavesTheOperationForRecovery(t *testing.T) {
	for _, places := range [][]string{{"prepare"}, {"waiting"}, {"run", "resolve"}} {
		s, err := runPanicking(t, events.Deploy, places...)
		assert.ErrorContains(t, err, "panic: oh", places)
		assert.Empty(t, s.tries(), places)
		assert.True(t, s.state().Open(), places)
	}
}
