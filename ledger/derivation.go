package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/decklog/decklog/events"
)

// indexBatch is how many entries one commit adds to a new index. bbolt keeps
// all of a transaction in memory.
const indexBatch = 50_000

// transactor runs a function in a transaction of its own.
type transactor func(func(*View) error) error

// derivation works out the index and the state that follow from a run of events.
type derivation struct {
	projection Projection
	// seq is the number of events taken.
	seq      uint64
	index    postings
	pipeline *pipeline
	// page has the events that the pipeline has yet to get, and size their bytes.
	page []events.Event
	size int
}

func (l *Ledger) newDerivation() *derivation {
	fold := l.projection.New(func(string) []byte { return nil })
	return &derivation{projection: l.projection, index: postings{}, pipeline: newPipeline(fold)}
}

func (d *derivation) add(e events.Event) {
	if d.full() {
		d.flushPage()
	}
	d.seq++
	d.index.add(d.seq, e)
	d.page = append(d.page, e)
	d.size += len(e.Bytes())
}

func (d *derivation) full() bool { return len(d.page) >= pageEvents || d.size >= pageBytes }

func (d *derivation) flushPage() {
	d.pipeline.add(d.page)
	d.page, d.size = make([]events.Event, 0, len(d.page)), 0
}

// wait returns the fold's first failure, once it has had every event.
func (d *derivation) wait() error {
	d.flushPage()
	return d.pipeline.wait()
}

// catchUp takes the events that it lacks from read, a page to a transaction. It
// calls atHead in the transaction in which it finds no more.
func (d *derivation) catchUp(ctx context.Context, view transactor, read func(*View, uint64) (events.Event, error), atHead func(*View) error) error {
	for done := false; !done; d.flushPage() {
		err := view(func(v *View) error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			v.readAhead()
			for head := v.Head().Seq; !d.full(); {
				if d.seq >= head {
					done = true
					return atHead(v)
				}
				e, err := read(v, d.seq+1)
				if err != nil {
					return err
				}
				d.add(e)
			}
			return nil
		})
		if err != nil {
			return cmp.Or(d.wait(), err) // the fold is behind, so its fault is the earlier
		}
	}
	return d.wait()
}

func (d *derivation) state() (map[string][]byte, error) {
	if err := d.wait(); err != nil {
		return nil, err
	}
	return d.pipeline.fold.Changes()
}

// check returns an error unless the file has this index and this state.
func (d *derivation) check(v *View) error {
	want, err := d.state()
	if err != nil {
		return err
	}
	if err := d.index.check(v); err != nil {
		return err
	}
	for key, doc := range want {
		if !bytes.Equal(doc, v.Get(key)) {
			return derivedDamagedf("the stored state %q differs from a fresh fold", key)
		}
	}
	for key := range v.documents("") {
		if want[key] == nil {
			return derivedDamagedf("no event explains the stored state %q", key)
		}
	}
	return nil
}

// store replaces the state, and the index if that differs. Nobody else
// may write meanwhile. Both are stale from the first commit until the last, so
// after a crash their next user starts over.
//
// The old data goes in a commit of its own, so that the new takes its pages.
// Left free, they would be listed anew by every append.
func (d *derivation) store(update transactor) error {
	state, err := d.state()
	if err != nil {
		return err
	}
	var indexed bool
	err = update(func(v *View) error {
		v.readAhead()
		indexed = v.indexed() && d.index.check(v) == nil
		if indexed {
			return v.resetState()
		}
		return errors.Join(v.resetState(), v.resetBucket(bucketIndex), v.meta().Delete(keyProjection))
	})
	if err == nil && !indexed {
		err = d.storeIndex(update)
	}
	if err != nil {
		return err
	}
	return update(func(v *View) error {
		if indexed {
			return v.putState(state)
		}
		return errors.Join(v.putState(state), v.meta().Put(keyProjection, []byte(d.projection.Version)))
	})
}

// storeIndex writes in order: bbolt splits nodes only at the commit, so keys
// out of order take quadratic time.
func (d *derivation) storeIndex(update transactor) (err error) {
	next, stop := iter.Pull(d.index.keys())
	defer stop()
	for key, more := next(); more && err == nil; {
		err = update(func(v *View) error {
			index := v.index()
			for n := 0; more && n < indexBatch; n++ {
				if err := index.Put(key, []byte{}); err != nil {
					return err
				}
				key, more = next()
			}
			return nil
		})
	}
	return err
}
