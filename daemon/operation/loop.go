package operation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// loop carries one operation from wherever its events leave it to its end.
type loop struct {
	*session
	id      string
	flying  map[string]flight
	landed  chan landing
	workers sync.WaitGroup
	// retryAt is the earliest time for the next try of a step that failed.
	retryAt map[string]time.Time
	// learned is set once the redactor knows the releases' secrets.
	learned bool
}

// flight is a try that a worker is on.
type flight struct {
	step events.Step
	stop context.CancelCauseFunc
}

// landing is a worker's answer. With an error, the outcome is not known.
type landing struct {
	events.StepFinished
	err error
}

// drive runs the loop for an operation whose latest events have just been appended.
func (s *session) drive(id string, appended []events.Event) (Result, error) {
	if s.Opened != nil {
		s.Opened()
	}
	l := &loop{session: s, id: id, flying: map[string]flight{}, landed: make(chan landing), retryAt: map[string]time.Time{}}
	p, err := l.run(appended)
	if err != nil {
		s.end(err)
		l.workers.Wait()
		return Result{}, s.leaveOpen(err)
	}
	result := Result{Package: p, Operation: p.Operation}
	if err := s.conclude(p); err != nil {
		return result, s.leaveOpen(err)
	}
	result.Package, err = s.state()
	return result, err
}

func (l *loop) run(appended []events.Event) (*projector.Package, error) {
	// A cancel that was asked for must be on disk before this process lets go.
	defer func() { _ = l.heedCancel() }()
	watching, stop := context.WithCancel(l.ctx)
	defer stop()
	cancelled := l.cancels(watching, appended[len(appended)-1].Seq)
	l.showOpening(appended)

	for {
		if err := errors.Join(context.Cause(l.ctx), l.heedCancel()); err != nil {
			return nil, err
		}
		p, err := l.state()
		if err != nil || !p.Open() {
			return p, err
		}
		for _, f := range l.flying {
			if reconcile.Stops(p.Operation, f.step) {
				f.stop(stopCause(p.Operation))
			}
		}

		var retry <-chan time.Time
		switch d := reconcile.Next(p.Operation); {
		case d.Resolve != nil:
			err = l.land(l.resolve(p, d.Resolve))
		case d.Start != nil && time.Now().Before(l.retryAt[d.Start.ID]):
			retry = time.After(time.Until(l.retryAt[d.Start.ID]))
			fallthrough
		case d == reconcile.Decision{}:
			select {
			case result := <-l.landed:
				err = l.land(result)
			case <-retry:
			case <-cancelled:
			case <-l.ctx.Done():
			}
		case d.Start != nil:
			err = l.start(p, d.Start)
		default:
			err = l.finish()
		}
		if err != nil {
			return nil, err
		}
	}
}

// start appends a step's intent, puts it in the secret, and only then lets a worker act.
func (l *loop) start(p *projector.Package, step *projector.Step) error {
	intent, moved, err := l.prepare(p, step)
	if err != nil {
		return err
	}
	if moved != "" {
		return l.append(events.OperationSuperseded{Message: moved})
	}
	appended, err := l.record(l.ctx, l.key, func(p *projector.Package) (string, []events.Payload) {
		if next := reconcile.Next(p.Operation).Start; next == nil || next.ID != step.ID {
			return "", nil // a cancel came first
		}
		return l.id, []events.Payload{intent.StepStarted}
	})
	if err != nil || len(appended) == 0 {
		return err
	}
	if p, err = l.project(); err != nil {
		return l.refuse(intent.StepStarted, err)
	}
	l.announce(p.Operation, appended)

	stop, cancel := context.WithCancelCause(context.Background())
	l.flying[step.ID] = flight{step.Step, cancel}
	l.workers.Go(func() {
		defer cancel(nil)
		var result landing
		if err := Safely(func() error {
			result = l.act(stop, p, intent)
			return nil
		}); err != nil {
			result.err = err
		}
		select {
		case l.landed <- result:
		case <-l.ctx.Done():
		}
	})
	return nil
}

// refuse fails a try that may not act, because the secret does not show it.
func (l *loop) refuse(intent events.StepStarted, cause error) error {
	f := events.StepFinished{
		StepRef: intent.StepRef, Try: intent.Try, Outcome: events.Failed,
		Reason: events.ReasonUnrecorded, Message: l.redactor.Message(cause.Error()),
	}
	if foreign, ok := errors.AsType[foreignError](cause); ok {
		f.Reason = events.ReasonSuperseded
		return l.append(f, events.OperationSuperseded{Message: foreign.Error()})
	}
	return l.land(landing{StepFinished: f})
}

func (l *loop) land(result landing) error {
	// A try that was cut off with the session says nothing about the step.
	if err := errors.Join(result.err, context.Cause(l.ctx)); err != nil {
		return err
	}
	delete(l.flying, result.ID)
	appended, err := l.record(l.ctx, l.key, always(l.id, result.StepFinished))
	if err != nil || result.Outcome != events.Failed {
		return err
	}
	p, err := l.state()
	if err == nil {
		// As in Zarf, a deploy's actions are tried again at once.
		if p.Operation.Kind != events.Deploy || result.Kind != events.StepAction {
			l.retryAt[result.ID] = time.Now().Add(time.Duration(p.Operation.Policy.RetryDelay))
		}
		l.announce(p.Operation, appended)
	}
	return err
}

func (l *loop) finish() error {
	var op *projector.Operation
	appended, err := l.record(l.ctx, l.key, func(p *projector.Package) (string, []events.Payload) {
		op = p.Operation
		if end := reconcile.Next(op).Finish; end != nil {
			return l.id, []events.Payload{*end}
		}
		return "", nil
	})
	if err == nil {
		l.announce(op, appended)
	}
	return err
}

func (l *loop) append(payloads ...events.Payload) error {
	_, err := l.record(l.ctx, l.key, always(l.id, payloads...))
	return err
}

// heedCancel records this process's own cancel, if there is one.
func (l *loop) heedCancel() error {
	if l.Cancel == nil || l.Cancel.Err() == nil {
		return nil
	}
	_, err := l.requestCancel(l.ctx, l.key, context.Cause(l.Cancel).Error())
	return err
}

// cancels signals when a cancel may have come, from this process or another.
func (l *loop) cancels(ctx context.Context, after uint64) <-chan struct{} {
	signals := make(chan struct{}, 1)
	signal := func() {
		select {
		case signals <- struct{}{}:
		default:
		}
	}
	if l.Cancel != nil {
		unhook := context.AfterFunc(l.Cancel, signal)
		context.AfterFunc(ctx, func() { unhook() })
	}
	go func() {
		for range l.Home.Ledger.Follow(ctx, ledger.Query{After: after, Type: events.TypeCancelRequested}) {
			signal()
		}
	}()
	return signals
}

// stopped is the cause with which a try is cut short.
type stopped struct{ reason events.Reason }

func (s stopped) Error() string { return strings.ToLower(string(s.reason)) }

func stopCause(op *projector.Operation) error {
	if op.Superseded != "" {
		return stopped{events.ReasonSuperseded}
	}
	return stopped{events.ReasonCancelled}
}

// leaveOpen records why the package's unfinished work cannot go on.
func (s *session) leaveOpen(cause error) error {
	message := s.redactor.Message(cause.Error())
	if !errors.Is(cause, context.Canceled) {
		cause = errors.Join(hidden{message, cause}, s.block(s.ctx, s.key, message))
	}
	return fmt.Errorf("%w: %w", ErrLeftOpen, cause)
}

// hidden is an error whose text has been redacted.
type hidden struct {
	text  string
	cause error
}

func (h hidden) Error() string { return h.text }
func (h hidden) Unwrap() error { return h.cause }
