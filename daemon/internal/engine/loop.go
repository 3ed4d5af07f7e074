package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// loop is the state of one call of [Owner.Run].
type loop struct {
	*Owner
	Effects
	id string
	// running holds the tries that workers are on, by step.
	running map[string]runningTry
	results chan tryResult
	workers sync.WaitGroup
	// changed signals that something other than a result may alter the next decision.
	changed chan struct{}
	// retryAt is the earliest time for the next try of a step that failed.
	retryAt map[string]time.Time

	projection projection
}

// Run carries an operation to its final event, and returns the package's state
// there. The events are those that have just started or resumed it. After an
// error the owner has let go, no try is running, and the operation may be open.
func (o *Owner) Run(opening []events.Event, effects Effects) (*projector.Package, error) {
	last := opening[len(opening)-1]
	l := &loop{
		Owner: o, Effects: effects, id: last.Operation, changed: make(chan struct{}, 1),
		running: map[string]runningTry{}, results: make(chan tryResult), retryAt: map[string]time.Time{},
	}
	watching, stopWatching := context.WithCancel(o.ctx)
	defer stopWatching()
	l.watchOthers(watching, last.Seq)

	l.projectOpening(opening)
	p, err := l.run()
	// A cancel that was asked for must be on disk before this process lets go.
	_ = l.recordOwnCancel()
	if err != nil {
		o.stop(err)
	}
	l.workers.Wait()
	if err != nil {
		return nil, err
	}
	return p.Clone(), nil
}

func (l *loop) run() (*projector.Package, error) {
	for {
		if err := errors.Join(context.Cause(l.ctx), l.recordOwnCancel()); err != nil {
			return nil, err
		}
		p, err := l.state()
		if err != nil || !p.Open() {
			return p, err
		}
		for _, try := range l.running {
			if reconcile.Stops(p.Operation, try.step) {
				try.stop(stopCause(p.Operation))
			}
		}

		decision := reconcile.Next(p.Operation)
		expiry := l.expiry(decision.Start)
		switch due, retry := l.due(decision.Start); {
		case decision.Resolve != nil:
			err = l.recordResult(l.resolve(p, decision.Resolve))
		case decision.Finish != nil:
			err = l.finish()
		case expiry != nil:
			err = l.append(*expiry)
		case len(due) > 0:
			err = l.start(p, due)
		case len(l.running) == 0 && retry == nil:
			err = errors.New("a step is under way that this process did not start, so another has written to the ledger without the package's lock")
		default:
			l.projectOutcomes(p)
			select {
			case result := <-l.results:
				err = l.recordResult(result)
			case <-retry:
			case <-l.changed:
			case <-l.ctx.Done():
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// expiry returns the event that fails the first of some steps whose next try would come too late, or nil.
func (l *loop) expiry(steps []*projector.StepState) *events.RetriesExpired {
	for _, step := range steps {
		pause := max(time.Until(l.retryAt[step.ID]), 0)
		if expired := reconcile.Expiry(step, time.Now().Add(pause)); expired != nil {
			return expired
		}
	}
	return nil
}

// due returns the steps that need not pause before their next try, and a channel
// that fires when the first of the others is due.
func (l *loop) due(steps []*projector.StepState) (due []*projector.StepState, retry <-chan time.Time) {
	var soonest time.Duration
	for _, step := range steps {
		if pause := time.Until(l.retryAt[step.ID]); pause <= 0 {
			due = append(due, step)
		} else if retry == nil || pause < soonest {
			soonest, retry = pause, time.After(pause)
		}
	}
	return due, retry
}

func (l *loop) finish() error {
	var op *projector.Operation
	appended, err := l.Record(func(p *projector.Package) (string, []events.Payload) {
		op = p.Operation
		if end := reconcile.Next(op).Finish; end != nil {
			return l.id, []events.Payload{*end}
		}
		return "", nil
	})
	if err == nil {
		l.Notify(op, appended...)
	}
	return err
}

func (l *loop) append(payloads ...events.Payload) error {
	return l.Owner.append(l.id, payloads...)
}

// guarded calls work for a background goroutine. If work panics, the owner lets go, and the process lives on.
func (l *loop) guarded(work func()) {
	if err := parallel.Safely(func() error { work(); return nil }); err != nil {
		l.stop(err)
	}
}

func (l *loop) wake() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}
