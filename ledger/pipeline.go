package ledger

import (
	"runtime"

	"github.com/decklog/decklog/events"
)

// maxFolding bounds the pages that a pipeline holds, however many cores there are.
const maxFolding = 8

// pipeline folds pages of events in the background. Several are staged at once,
// and each is applied in its turn.
type pipeline struct {
	fold  Fold
	slots chan struct{}
	// done is closed once the latest page is applied. Only then may fold and err be read.
	done chan struct{}
	err  error
}

func newPipeline(fold Fold) *pipeline {
	f := &pipeline{fold: fold, slots: make(chan struct{}, min(runtime.GOMAXPROCS(0)+1, maxFolding)), done: make(chan struct{})}
	close(f.done)
	return f
}

// add takes the next page, and waits if the pipeline is far behind.
func (f *pipeline) add(page []events.Event) {
	f.slots <- struct{}{}
	turn, done := f.done, make(chan struct{})
	f.done = done
	go func() {
		defer func() {
			cause := recover()
			if <-turn; cause != nil && f.err == nil {
				f.err = bug(cause)
			}
			close(done)
			<-f.slots
		}()
		staged := make([]func() error, len(page))
		for i, e := range page {
			staged[i] = f.stage(e)
		}
		<-turn
		for i := 0; i < len(page) && f.err == nil; i++ {
			if err := staged[i](); err != nil {
				f.err = broken("event %d was changed: %v", page[i].Seq, err)
			}
		}
	}()
}

func (f *pipeline) stage(e events.Event) func() error {
	if fold, ok := f.fold.(StagedFold); ok {
		return fold.Stage(e)
	}
	return func() error { return f.fold.Apply(e) }
}

// wait returns the first failure, once every page is applied.
func (f *pipeline) wait() error {
	<-f.done
	return f.err
}
