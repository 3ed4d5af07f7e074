package ledger

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/decklog/decklog/events"
)

// Decide returns the events to append, given the ledger's current state.
type Decide func(*View) ([]events.Event, error)

// Append calls decide and appends what it returns, as one atomic step: no other
// writer comes between, and all the events are stored or none. It returns them
// sealed, once they are on disk. Calls that arrive together share a commit,
// which goes ahead even if ctx has ended.
//
// A commit that reports an error may still have happened. A caller that tries
// again must let decide look at the view to find out.
func (l *Ledger) Append(ctx context.Context, decide Decide) ([]events.Event, error) {
	req := &appendRequest{decide: decide}
	l.appends.add(req)

	l.appends.committing.Lock()
	defer l.appends.committing.Unlock()
	if batch := l.appends.drain(); len(batch) > 0 {
		// The batch holds other callers' events, so one caller's cancel must not end it.
		l.commit(context.WithoutCancel(ctx), batch)
	}
	return req.sealed, req.err
}

type appendRequest struct {
	decide Decide
	sealed []events.Event
	err    error
}

// appendQueue gathers the requests that arrive while a commit is under way.
type appendQueue struct {
	committing sync.Mutex
	mu         sync.Mutex
	waiting    []*appendRequest
}

func (q *appendQueue) add(req *appendRequest) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, req)
}

func (q *appendQueue) drain() []*appendRequest {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.waiting
	q.waiting = nil
	return batch
}

func (l *Ledger) commit(ctx context.Context, batch []*appendRequest) {
	// first is the type of the commit's first event, and empty if it has none.
	var first events.Type
	err := l.update(ctx, func(v *View) error {
		for _, req := range batch {
			var changes map[string][]byte
			req.sealed, changes, req.err = l.prepare(v, req.decide)
			if len(req.sealed) == 0 {
				continue
			}
			if err := v.store(req.sealed, changes); err != nil {
				return err
			}
			first = cmp.Or(first, req.sealed[0].Type)
		}
		if first == "" {
			return errUnchanged
		}
		crashpoint("before", first)
		return nil
	})
	if err != nil {
		for _, req := range batch {
			req.sealed, req.err = nil, fmt.Errorf("append to the ledger: %w", err)
		}
	} else if first != "" {
		crashpoint("after", first)
	}
}

// prepare does all that can fail for one request alone, and writes nothing.
func (l *Ledger) prepare(v *View, decide Decide) (_ []events.Event, _ map[string][]byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = l.panicError(cause)
		}
	}()
	drafts, err := decide(v)
	if err != nil {
		return nil, nil, err
	}
	var sealed []events.Event
	head, fold := v.Head(), l.projection.New(v.Get)
	links := linker{view: v, newest: map[string]events.Head{}}
	for _, draft := range drafts {
		draft, cluster := links.link(draft, head)
		e, err := draft.Seal(l.id, head, time.Now())
		if err != nil {
			return nil, nil, err
		}
		if err := fold.Apply(e); err != nil {
			return nil, nil, err
		}
		sealed = append(sealed, e)
		head = e.Head()
		links.newest[cluster] = head
	}
	changes, err := fold.Changes()
	if err != nil {
		return nil, nil, err
	}
	return sealed, changes, nil
}

func (v *View) store(sealed []events.Event, changes map[string][]byte) error {
	if err := v.putEvents(sealed); err != nil {
		return err
	}
	for _, e := range sealed {
		if err := v.putIndex(e); err != nil {
			return err
		}
	}
	if err := v.meta().Put(keyFormat, []byte(strconv.Itoa(Format))); err != nil {
		return err
	}
	return v.putState(changes)
}

func (v *View) putEvents(sealed []events.Event) error {
	if len(sealed) == 0 {
		return nil
	}
	log := v.events()
	log.FillPercent = 1 // keys only grow, so split pages would stay half empty
	for _, e := range sealed {
		key := seqKey(nil, e.Seq)
		if log.Get(key) != nil {
			return damagedf("event %d lies beyond the recorded head", e.Seq)
		}
		if err := log.Put(key, e.Bytes()); err != nil {
			return err
		}
	}
	return v.meta().Put(keyHead, encodeHead(sealed[len(sealed)-1].Head()))
}
