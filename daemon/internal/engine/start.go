package engine

import (
	"slices"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// preparedTry is a try that is about to start.
type preparedTry struct {
	runner  Step
	intent  Intent
	started events.StepStarted
	// event is started as it was appended.
	event events.Event
}

// start appends the intents of some steps, and only then lets workers act on them. It appends
// the payloads in ending before those, whatever else it does. The state p includes them.
func (l *loop) start(p *projector.Package, steps []*projector.StepState, ending ...events.Payload) error {
	var tries []preparedTry
	ending, err := l.hold(ending, func() (err error) {
		tries, err = l.prepare(p, steps)
		return err
	})
	if err != nil {
		return err
	}
	for _, try := range tries {
		if try.intent.Superseded != "" {
			return l.append(append(ending, events.OperationSuperseded{Message: try.intent.Superseded})...)
		}
	}

	appended, err := l.Record(func(now *projector.Package) (string, []events.Payload) {
		// A cancel may have come since the decision.
		if now.Head != p.Head {
			next := reconcile.Next(now.After(ending...).Operation).Start
			tries = slices.DeleteFunc(tries, func(try preparedTry) bool {
				return !slices.ContainsFunc(next, func(step *projector.StepState) bool { return step.ID == try.started.ID })
			})
		}
		payloads := slices.Clone(ending)
		for _, try := range tries {
			payloads = append(payloads, try.started)
		}
		return l.id, payloads
	})
	if err != nil {
		return err
	}
	for i, e := range slices.DeleteFunc(appended, func(e events.Event) bool { return e.Type != events.TypeStepStarted }) {
		tries[i].event = e
		l.launch(p, tries[i])
	}
	return nil
}

// prepare lets some steps look, side by side, at what they will act on.
func (l *loop) prepare(p *projector.Package, steps []*projector.StepState) ([]preparedTry, error) {
	tries := make([]preparedTry, len(steps))
	err := parallel.Each(parallel.NoLimit, steps, func(i int, step *projector.StepState) error {
		runner := l.Step(step.Step)
		intent, err := runner.Prepare(l.ctx, p)
		started := events.StepStarted{Step: step.Step, Try: step.Tries + 1, Found: intent.Found, Values: intent.Values, Resumed: intent.Resumed}
		tries[i] = preparedTry{runner: runner, intent: intent, started: started}
		return err
	})
	return tries, err
}
