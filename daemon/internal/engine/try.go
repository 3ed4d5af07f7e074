package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// timeoutGrace is how long a try on a release may outlast its timeout to write
// down how it ended. The owner then lets go, and leaves that to recovery.
var timeoutGrace = timescale.Of(15 * time.Second)

// runningTry is a try that a worker is on.
type runningTry struct {
	step events.Step
	stop context.CancelCauseFunc
}

// tryResult is a worker's answer. With an error, the outcome is not known.
type tryResult struct {
	events.StepFinished
	// noted is what the try has noted and not recorded.
	noted []events.Payload
	// superseded says who has moved the package on, if the try found that out.
	superseded string
	// panicked is set if a panic has cut the step's work short. How far that got is then still to be found out.
	panicked error
	err      error
}

// launch hands a try to a worker.
func (l *loop) launch(p *projector.Package, try preparedTry) {
	step := try.started.Step
	ctx, stop := context.WithCancelCause(l.ctx)
	l.running[step.ID] = runningTry{step, stop}
	l.workers.Go(func() { l.guarded(func() { l.projectIfSlow(ctx, try) }) })
	l.workers.Go(func() {
		defer stop(nil)
		var result tryResult
		result.err = parallel.Safely(func() (err error) {
			defer l.enforceTimeout(step, p.Operation.Policy.For(step))()
			result, err = l.runTry(ctx, p, try)
			return err
		})
		select {
		case l.results <- result:
		case <-l.ctx.Done():
		}
	})
}

// enforceTimeout has the owner let go if a try on a release outlasts [timeoutGrace].
func (l *loop) enforceTimeout(step events.Step, policy events.Policy) (ended func()) {
	timeout := time.Duration(policy.Timeout)
	if timeout <= 0 || step.Release == (events.Release{}) {
		return func() {}
	}
	timer := time.AfterFunc(timeout+timeoutGrace, func() {
		l.stop(fmt.Errorf("step %s has not ended %s after its timeout of %s: %w", step.ID, timeoutGrace, timeout, ErrOverdue))
	})
	return func() { timer.Stop() }
}

// runTry makes a try, which may change nothing before the projection covers it.
func (l *loop) runTry(ctx context.Context, p *projector.Package, try preparedTry) (tryResult, error) {
	var refusal error
	log := &recorder{append: l.append}
	proceed := func() error {
		if err := log.record(); err != nil {
			return err
		}
		if refusal == nil {
			refusal = parallel.Safely(func() error { return l.projectAhead(try) })
		}
		return refusal
	}
	if try.intent.Projection == BeforeRun && proceed() != nil {
		return l.refused(try.started, refusal), nil
	}

	l.Notify(p.Operation, try.event)
	waits := l.newWaitLog(try.started.StepRef)
	defer waits.close()
	var f events.StepFinished
	var err error
	panicked := parallel.Safely(func() error {
		f, err = try.runner.Run(ctx, &Try{Package: p, Lifetime: l.ctx, Record: log.record, Note: log.note, Proceed: proceed, Waiting: waits.set})
		return nil
	})
	if refusal != nil || panicked != nil || err != nil {
		_ = log.record() // if the ledger fails, so will what follows
	}
	if refusal != nil {
		return l.refused(try.started, refusal), nil
	}
	if panicked != nil {
		return tryResult{StepFinished: events.StepFinished{StepRef: try.started.StepRef}, panicked: panicked}, nil
	}
	f.Try = try.started.Try
	if stopped, ok := errors.AsType[stoppedError](context.Cause(ctx)); ok && f.Outcome == events.Failed {
		f.Reason = stopped.reason
	}
	if f.Outcome == events.Failed && f.Reason != events.ReasonSuperseded {
		f.Manual = append(f.Manual, reconcile.NextCommands(p, try.started.Step)...)
	}
	return tryResult{StepFinished: f, noted: log.noted}, err
}

// refused is the result of a try whose start could not be projected.
func (l *loop) refused(started events.StepStarted, refusal error) tryResult {
	result := tryResult{StepFinished: events.StepFinished{
		StepRef: started.StepRef, Try: started.Try, Outcome: events.Failed, Reason: events.ReasonUnrecorded, Message: l.Redact(refusal.Error()),
	}}
	if superseded, ok := errors.AsType[SupersededError](refusal); ok {
		result.Reason = events.ReasonSuperseded
		result.superseded = superseded.Error()
	}
	return result
}

// resolve finds out how a try went whose owner died.
func (l *loop) resolve(p *projector.Package, step *projector.StepState) tryResult {
	log := &recorder{append: l.append}
	f, err := l.Step(step.Step).Resolve(l.ctx, &Try{Package: p, Lifetime: l.ctx, Record: log.record, Note: log.note})
	f.Try = step.Tries
	f.Manual = reconcile.NextCommands(p, step.Step)
	if step.Waiting != "" && f.Outcome != events.Succeeded {
		f.Message += " while waiting for " + step.Waiting
	}
	return tryResult{StepFinished: f, noted: log.noted, err: err}
}

// resolvePanicked finds out how a try went that a panic has cut short. Unless its work was complete
// it has failed, since a try that is merely undetermined would run into the same panic without end.
func (l *loop) resolvePanicked(try tryResult) (result tryResult) {
	l.running[try.ID].stop(try.panicked)
	err := parallel.Safely(func() error {
		p, err := l.state()
		if err != nil {
			return err
		}
		result = l.resolve(p, p.Operation.Step(try.ID))
		return result.err
	})
	switch message := l.Redact(try.panicked.Error()); {
	case err != nil:
		result.err = errors.Join(try.panicked, err)
	case result.Outcome == events.Succeeded:
		l.Notice(message)
	default:
		result.Outcome, result.Message = events.Failed, message
	}
	return result
}

func (l *loop) recordResult(result tryResult) error {
	if result.panicked != nil {
		result = l.resolvePanicked(result)
	}
	// A try that was cut off as the owner let go says nothing about the step.
	if err := errors.Join(result.err, context.Cause(l.ctx)); err != nil {
		return err
	}
	delete(l.running, result.ID)
	finished := bounded(result.StepFinished)
	if recorded, err := l.finishAndStart(append(slices.Clip(result.noted), finished), finished); recorded || err != nil {
		return err
	}
	var op *projector.Operation
	appended, err := l.Record(func(p *projector.Package) (string, []events.Payload) {
		op = p.Operation
		if result.superseded != "" && op.Superseded == "" {
			return l.id, []events.Payload{finished, events.OperationSuperseded{Message: result.superseded}}
		}
		return l.id, slices.Concat(result.noted, reconcile.DriftEndedBy(p, finished), []events.Payload{finished})
	})
	if err != nil || result.Outcome != events.Failed {
		return err
	}
	l.retryAt[result.ID] = time.Now().Add(reconcile.RetryDelay(op, result.Kind))
	l.Notify(op, appended...)
	return nil
}

// bounded keeps an outcome's lists short. What is cut from Gone stays on record, and is looked for again.
func bounded(f events.StepFinished) events.StepFinished {
	const most = 500
	f.Gone = f.Gone[:min(len(f.Gone), most)]
	if len(f.Kept) > most {
		f.Kept = append(f.Kept[:most:most], fmt.Sprintf("and %d more of release %s", len(f.Kept)-most, f.Release))
	}
	return f
}
