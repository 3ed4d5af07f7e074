package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// Config says who owns which package, and who hears of it.
type Config struct {
	home.Writer
	Key events.Key
	// Cancel, if set, cancels the operation under way when it ends. Its cause is
	// recorded as the way that the request came.
	Cancel context.Context
	// Redact masks the secrets in a text that the engine records or shows.
	Redact func(string) string
	// Notice is told what is worth saying and not worth recording.
	Notice func(string)
	// Waiting, if set, is told what a step waits for whenever that changes.
	Waiting func(step events.StepRef, what string)
}

// Owner is the one process that may append to a package's operations.
//
// The package's file lock keeps others out only while its file exists. So
// whenever an owner appends, it also checks that nobody else has started,
// resumed or finished an operation on the package.
type Owner struct {
	Config
	ctx  context.Context
	stop context.CancelCauseFunc
	// ownedAt is an event as of which the package was known to be this owner's.
	ownedAt atomic.Uint64
	// cancelled is set once the time that a cancel leaves has begun to run.
	cancelled atomic.Bool
}

// Own makes the caller, who holds the package's file lock, its owner until ctx
// ends. It also returns the package's state. The owner calls stop, which must
// end ctx, when it has to let go.
func Own(ctx context.Context, stop context.CancelCauseFunc, cfg Config) (o *Owner, p *projector.Package, err error) {
	o = &Owner{Config: cfg, ctx: ctx, stop: stop}
	if o.Cancel != nil {
		unhook := context.AfterFunc(o.Cancel, o.startCancelGrace)
		context.AfterFunc(ctx, func() { unhook() })
	}
	err = o.Home.Ledger.View(ctx, func(v *ledger.View) (err error) {
		o.ownedAt.Store(v.Head().Seq)
		p, err = o.Home.Load(v, o.Key)
		return err
	})
	return o, p, err
}

// Record is like [home.Writer.Record], but lets go and appends nothing once the
// package has been taken over. No other append of the owner's may run beside
// one that starts, resumes or finishes an operation.
func (o *Owner) Record(decide home.Decision) ([]events.Event, error) {
	return o.commit(func(v *ledger.View) (string, []events.Payload, error) {
		p, err := o.Home.Peek(v, o.Key)
		if err != nil {
			return "", nil, err
		}
		operation, payloads := decide(p)
		return operation, payloads, nil
	})
}

// append is like [Owner.Record], for events that do not depend on the state.
func (o *Owner) append(operation string, payloads ...events.Payload) error {
	_, err := o.commit(func(*ledger.View) (string, []events.Payload, error) { return operation, payloads, nil })
	return err
}

func (o *Owner) commit(decide func(*ledger.View) (string, []events.Payload, error)) ([]events.Event, error) {
	appended, err := o.Commit(o.ctx, o.Key, func(v *ledger.View) (string, []events.Payload, error) {
		if err := o.stillOwns(v); err != nil {
			return "", nil, err
		}
		return decide(v)
	})
	if errors.Is(err, ErrTakenOver) {
		o.stop(err)
	}
	if len(appended) > 0 {
		o.ownedAt.Store(appended[len(appended)-1].Seq)
	}
	return appended, err
}

// state returns the package's state, which is shared, unless the package has been taken over.
func (o *Owner) state() (p *projector.Package, err error) {
	err = o.Home.Ledger.View(o.ctx, func(v *ledger.View) (err error) {
		if err = o.stillOwns(v); err == nil {
			p, err = o.Home.Peek(v, o.Key)
		}
		return err
	})
	return p, err
}

func (o *Owner) stillOwns(v *ledger.View) error {
	for e, err := range v.Events(ledger.Query{After: o.ownedAt.Load(), Package: o.Key.Package}) {
		if err != nil {
			return err
		}
		changesOwner := e.Type == events.TypeOperationStarted || e.Type == events.TypeOperationResumed || e.Type == events.TypeOperationFinished
		if changesOwner && e.Key == o.Key {
			return takenOverBy(e)
		}
	}
	return nil
}

func takenOverBy(e events.Event) error {
	return TakenOver(fmt.Sprintf("%s appended %s as event %d", e.Actor, e.Type, e.Seq))
}

// Explain returns why the owner had to let go, if it had to: err then only follows from that.
func (o *Owner) Explain(err error) error {
	if cause := context.Cause(o.ctx); !errors.Is(err, cause) {
		return cmp.Or(cause, err)
	}
	return err
}

// LeaveOpen records why the package's unfinished work cannot go on, and returns
// an [ErrLeftOpen]. If another process has taken that work over, it only says so.
func (o *Owner) LeaveOpen(cause error) error {
	cause = o.Explain(cause)
	switch {
	case errors.Is(cause, ErrTakenOver):
		return cause
	case errors.Is(cause, context.Canceled):
		return fmt.Errorf("%w: %w", ErrLeftOpen, cause)
	}
	message := o.Redact(cause.Error())
	_, err := o.Record(Block(message))
	if errors.Is(err, ErrTakenOver) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrLeftOpen, errors.Join(WithText(cause, message), err))
}

// Block is the decision to record why unfinished work cannot go on, unless that is on record already.
func Block(message string) home.Decision {
	return func(p *projector.Package) (string, []events.Payload) {
		switch {
		case !p.Unfinished() || p.Blocked == message:
			return "", nil
		case p.Open():
			return p.Operation.ID, []events.Payload{events.RecoveryBlocked{Message: message}}
		}
		return "", []events.Payload{events.RecoveryBlocked{Message: message}}
	}
}
