package engine

import (
	"context"
	"sync"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// maxLag is how long a projection's outlook stands in for the starts of tries, and how long a try runs before it is
// projected in any case. So it bounds how far behind other homes are, and how long another writer goes unnoticed.
var maxLag = 500 * time.Millisecond

// projection is what the loop knows of the package's projection.
type projection struct {
	// mu is held for a write, so that tries which start together share one.
	mu sync.Mutex
	// shown has no state before the first write, and after one that has failed.
	shown projector.Shown
	// outlookEnds is when the outlook stops counting.
	outlookEnds time.Time
}

// includes reports whether the projection shows an event.
func (p *projection) includes(e events.Event) bool {
	return p.shown.State != nil && p.shown.State.Head.Seq >= e.Seq
}

// projectOpening shows an operation that has just started or resumed. If that fails, the first step will say so.
func (l *loop) projectOpening(opening []events.Event) {
	if p, err := l.state(); err == nil && p.Operation.Superseded == "" {
		_ = l.project() // no try runs yet
		l.Notify(p.Operation, opening...)
	}
}

// projectAhead returns once the projection has all that another home would need if the try acted now, and its owner died.
func (l *loop) projectAhead(try preparedTry) error {
	p := &l.projection
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.includes(try.event) || p.shown.Announces(try.started) && time.Now().Before(p.outlookEnds) {
		now, err := l.state()
		if err != nil || !p.shown.Lacks(now, try.started.Release) {
			return err
		}
	}
	return l.project()
}

// projectIfSlow shows a try that still runs after [maxLag]. The context ends with the try.
func (l *loop) projectIfSlow(ctx context.Context, try preparedTry) {
	select {
	case <-time.After(maxLag):
	case <-ctx.Done():
		return
	}
	p := &l.projection
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.includes(try.event) {
		_ = l.project() // the next try writes in any case, and meets the same error
	}
}

// projectOutcomes shows, in the background, the outcomes that another home would need if the owner died during the wait that
// follows. The next try's own write may be long in coming.
func (l *loop) projectOutcomes(now *projector.Package) {
	if !now.HasOutcomes() {
		return
	}
	l.workers.Go(func() {
		l.guarded(func() {
			p := &l.projection
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.shown.LacksOutcome(now) {
				_ = l.project() // the next write meets the same error
			}
		})
	})
}

func (l *loop) project() (err error) {
	p := &l.projection
	p.shown, err = l.Project()
	p.outlookEnds = time.Now().Add(maxLag)
	return err
}
