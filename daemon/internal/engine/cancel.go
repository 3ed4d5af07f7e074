package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// cancelGrace is how long an owner goes on after a cancel. A cancel stops a
// step's work, but not the requests that write down how it ended, nor cleanup.
var cancelGrace = timescale.Of(10 * time.Second)

// RequestCancel is the decision to cancel the open operation, unless that has been done.
func RequestCancel(via string) home.Decision {
	return func(p *projector.Package) (string, []events.Payload) {
		if !p.Open() || p.Operation.Cancelled {
			return "", nil
		}
		return p.Operation.ID, []events.Payload{events.CancelRequested{Via: via}}
	}
}

// recordOwnCancel appends this process's own cancel, if there is one.
func (o *Owner) recordOwnCancel() error {
	if o.Cancel == nil || o.Cancel.Err() == nil {
		return nil
	}
	_, err := o.Record(RequestCancel(context.Cause(o.Cancel).Error()))
	return err
}

// startCancelGrace has the owner let go after [cancelGrace], and leave the rest
// to recovery. A daemon goes on, since it is whom the rest would be left to.
func (o *Owner) startCancelGrace() {
	if o.Actor.Daemon || o.cancelled.Swap(true) {
		return
	}
	timer := time.AfterFunc(cancelGrace, func() {
		o.Notice(fmt.Sprintf("%s: the work has not ended %s after the cancel, so the rest is left to recovery", o.Key.Package, cancelGrace))
		o.stop(WithText(context.Canceled, "cancelled"))
	})
	context.AfterFunc(o.ctx, func() { timer.Stop() })
}

// watchOthers wakes the loop when the operation may have been cancelled, or ended by
// another process. It acts on a cancel's grace and on a takeover itself, as the
// loop may be waiting for a step's preparation.
func (l *loop) watchOthers(ctx context.Context, after uint64) {
	if l.Cancel != nil {
		unhook := context.AfterFunc(l.Cancel, l.wake)
		context.AfterFunc(ctx, func() { unhook() })
	}
	go l.guarded(func() {
		for ctx.Err() == nil {
			for e := range l.Home.Ledger.Follow(ctx, ledger.Query{After: after, Operation: l.id}) {
				l.react(e)
			}
			// Follow has ended with ctx, or after an error that may pass.
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	})
}

func (l *loop) react(e events.Event) {
	switch e.Type {
	case events.TypeOperationResumed:
		l.stop(takenOverBy(e))
	case events.TypeCancelRequested:
		l.startCancelGrace()
		l.wake()
	case events.TypeOperationFinished:
		l.wake()
	default:
	}
}

// stoppedError is the cause with which a try is cut short.
type stoppedError struct{ reason events.Reason }

func (e stoppedError) Error() string {
	if e.reason == events.ReasonCancelled || e.reason == events.ReasonSuperseded {
		return strings.ToLower(string(e.reason))
	}
	return "stopped, as another step has failed"
}

func stopCause(op *projector.Operation) error {
	if op.Superseded != "" {
		return stoppedError{events.ReasonSuperseded}
	}
	if !op.Cancelled && op.Halt != nil {
		return stoppedError{op.Halt.Reason}
	}
	return stoppedError{events.ReasonCancelled}
}
