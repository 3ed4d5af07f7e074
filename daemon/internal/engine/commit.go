package engine

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Each commit waits for the disk twice, so events that announce nothing share a commit with those that follow them.

// maxHold is how long the end of a try waits for the start of the next.
var maxHold = 20 * time.Millisecond

// recorder appends the events of one try.
type recorder struct {
	append func(...events.Payload) error

	mu    sync.Mutex
	noted []events.Payload
}

func (r *recorder) note(payloads ...events.Payload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noted = append(r.noted, payloads...)
}

// record returns once some payloads are on disk, after all that was noted before.
func (r *recorder) record(payloads ...events.Payload) error {
	r.mu.Lock()
	if len(r.noted) > 0 {
		defer r.mu.Unlock()
		payloads = slices.Concat(r.noted, payloads)
		r.noted = nil
	} else {
		r.mu.Unlock() // so that calls can share a commit
	}
	if len(payloads) == 0 {
		return nil
	}
	return r.append(payloads...)
}

// finishAndStart records that a try on a release is done in the same commit as the start of the steps that follow it.
// If none can start at once, it records nothing, and reports false. A crash before that commit loses nothing that
// Helm's records do not tell.
func (l *loop) finishAndStart(ending []events.Payload, finished events.StepFinished) (recorded bool, err error) {
	done := finished.Outcome == events.Succeeded || finished.Outcome == events.Skipped
	if !done || finished.Release == (events.Release{}) {
		return false, nil
	}
	if err := l.recordOwnCancel(); err != nil {
		return false, err
	}
	p, err := l.state()
	if err != nil || !p.Open() || p.Operation.Halt != nil || len(reconcile.DriftEndedBy(p, finished)) > 0 {
		return false, err
	}
	p = p.After(ending...)
	next := reconcile.Next(p.Operation).Start
	if len(next) == 0 || slices.ContainsFunc(next, func(step *projector.StepState) bool { return step.Tries > 0 }) {
		return false, nil
	}
	return true, l.start(p, next, ending...)
}

// hold keeps some payloads back while work is done, and returns them. If that takes over [maxHold] or fails, it appends them instead.
func (l *loop) hold(payloads []events.Payload, work func() error) ([]events.Payload, error) {
	if len(payloads) == 0 {
		return nil, work()
	}
	flush := sync.OnceValue(func() error { return l.append(payloads...) })
	timer := time.AfterFunc(maxHold, func() { l.guarded(func() { _ = flush() }) })
	err := work()
	if timer.Stop() && err == nil {
		return payloads, nil
	}
	return nil, errors.Join(err, flush())
}
