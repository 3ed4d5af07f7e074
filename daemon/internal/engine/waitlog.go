package engine

import (
	"time"

	"github.com/decklog/decklog/events"
)

// A wait is recorded once it has lasted a while, and then ever less often, so
// that quick steps cost no event and a long rollout costs few.
const (
	firstWaitDelay = 500 * time.Millisecond
	maxWaitDelay   = 8 * time.Second
)

// waitLog records what a slow step is waiting for.
type waitLog struct {
	updates chan string
	closed  chan struct{}
}

func (l *loop) newWaitLog(step events.StepRef) *waitLog {
	w := &waitLog{updates: make(chan string), closed: make(chan struct{})}
	go func() {
		defer close(w.closed)
		var latest, recorded string
		var due <-chan time.Time
		for delay := firstWaitDelay; ; {
			select {
			case update, open := <-w.updates:
				if !open {
					return
				}
				if l.Waiting != nil {
					l.guarded(func() { l.Waiting(step, l.Redact(update)) })
				}
				latest = update
				if due == nil && latest != recorded {
					due = time.After(delay)
				}
			case <-due:
				recorded = latest
				due = nil
				delay = min(2*delay, maxWaitDelay)
				// If the ledger fails, the step's outcome will say so.
				l.guarded(func() { _ = l.append(events.StepWaiting{StepRef: step, Message: l.Redact(latest)}) })
			}
		}
	}()
	return w
}

func (w *waitLog) set(what string) { w.updates <- what }

func (w *waitLog) close() {
	close(w.updates)
	<-w.closed
}
