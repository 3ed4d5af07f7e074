package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/outline"
	"github.com/decklog/decklog/projector"
)

// index is the outlines of a home, of a stream or of both, and the way to the events behind them.
type index struct {
	set     outline.Set
	selects func(*Outline) bool

	// home is nil if the answer is a stream's alone. homeSeq is the last of its events that the set has.
	home    *ledger.Ledger
	homeSeq uint64

	// fleet is nil if the answer is a home's alone. mirror and stream are nil until that stream has been read.
	fleet  *Fleet
	mirror *mirror.Mirror
	stream *fleet.Index
	// clusters is that fleet's, once the index is loaded.
	clusters *projector.Directory
}

// newIndex returns an empty index of a source. Its caller closes it.
func newIndex(from source) *index {
	x := &index{selects: func(o *Outline) bool { return from.selects(o.Key) }}
	switch from := from.(type) {
	case unrecordedSource:
		return newIndex(from.source)
	case homeSource:
		x.home = from.home.Ledger
	case fleetSource:
		x.fleet = from.Fleet
		x.selects = func(o *Outline) bool { return from.selectsShared(o.Key) || o.InHome && from.selects(o.Key) }
		if from.home != nil {
			x.home = from.home.Ledger
		}
	}
	return x
}

func (x *index) close() {
	if x.mirror != nil {
		x.mirror.Close()
	}
}

// selected returns the outlines that the source and the options select, in causal order.
func (x *index) selected(opts LogOptions) []*Outline {
	all := slices.DeleteFunc(x.set.Outlines(), func(o *Outline) bool { return !x.selects(o) })
	if x.fleet != nil {
		all = fillGaps(all, x.clusters.Identity)
	} else { // a home's log is of its own operations
		all = slices.DeleteFunc(all, func(o *Outline) bool { return o.Secondhand })
	}
	return slices.DeleteFunc(all, func(o *Outline) bool { return !opts.accepts(o) })
}

// load outlines at least the operations that the options select of a package, or of all if its name is empty.
func (x *index) load(ctx context.Context, pkg string, opts LogOptions) error {
	if x.fleet == nil && !opts.Follow && (pkg != "" || opts.Tail != nil || opts.Operation != "") {
		if enough, err := x.loadLatest(ctx, ledger.Query{Package: pkg, Operation: opts.Operation}, opts); enough || err != nil {
			return err
		}
		x.set = outline.Set{}
	}
	if x.fleet != nil && (!x.fleet.empty || opts.Follow) {
		err := x.loadStream(ctx)
		if err == nil {
			x.clusters, err = x.fleet.Clusters(ctx)
		}
		if err != nil {
			return badinput.Mark(err)
		}
	}
	return x.loadHome(ctx)
}

const (
	// latestEvents is how far back a log looks in a home before it turns to the whole index.
	latestEvents = 8192
	// eventsPerLook is how many of those it reads before it looks whether it has enough.
	eventsPerLook = 512
)

// loadLatest outlines a home's matching events from the newest back, and reports whether it found all that a log needs.
func (x *index) loadLatest(ctx context.Context, q ledger.Query, opts LogOptions) (bool, error) {
	page, count := &outline.Page{}, 0
	for e, err := range x.home.Backward(ctx, q) {
		if err != nil || count == latestEvents {
			return false, err
		}
		page.Add(e, 0)
		if count++; count%eventsPerLook != 0 || opts.Tail == nil {
			continue
		}
		x.set.Add(page)
		if len(x.selected(opts)) > *opts.Tail { // one more, since the first may be only the end of a burst
			return true, nil
		}
		page = &outline.Page{}
	}
	x.set.Add(page)
	return true, nil
}

func (x *index) loadHome(ctx context.Context) (err error) {
	if x.home != nil {
		x.homeSeq, err = x.set.AddLedger(ctx, x.home, x.homeSeq)
	}
	return err
}

func (x *index) loadStream(ctx context.Context) (err error) {
	if x.mirror, err = replica.Connect(ctx, x.fleet.stream.NATS, x.fleet.stream.HomeDir); err != nil {
		return err
	}
	if x.fleet.empty {
		x.stream = fleet.EmptyIndex(x.mirror, &x.set)
		return nil
	}
	x.stream, err = fleet.ReadIndex(ctx, x.mirror, &x.set)
	return err
}

// awaitEvents returns once it has outlined new events, or with an error if ctx ends. It logs the stream's outages, and outlasts them.
func (x *index) awaitEvents(ctx context.Context) error {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for arrived, failing := false, false; !arrived; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if x.fleet != nil {
			var err error
			arrived, err = x.catchUpWithStream(ctx)
			if log := x.fleet.stream.Log; err != nil && !failing && ctx.Err() == nil && log != nil {
				log.Warn("waiting for the stream", "error", err)
			}
			failing = err != nil
		}
		after := x.homeSeq
		if err := x.loadHome(ctx); err != nil {
			return err
		}
		arrived = arrived || x.homeSeq > after
	}
	return nil
}

// catchUpWithStream reports whether the stream had new events.
func (x *index) catchUpWithStream(ctx context.Context) (arrived bool, err error) {
	err = x.stream.CatchUp(ctx, func(e events.Event) {
		x.fleet.noteCluster(e)
		arrived = true
	})
	if errors.Is(err, mirror.ErrNoStream) {
		return false, nil
	}
	return arrived, err
}

// read returns the operations that some outlines stand for, but for those whose first events the stream has lost meanwhile.
func (x *index) read(ctx context.Context, outlines []*Outline) (ops []*Operation, err error) {
	var all []events.Event
	if x.stream != nil {
		if all, err = x.stream.Events(ctx, outlines); err != nil {
			return nil, badinput.Mark(err)
		}
	}
	own, err := x.homeEvents(ctx, outlines)
	if err != nil {
		return nil, err
	}
	// Drift is under the empty id.
	byOperation := map[string][]events.Event{}
	for _, e := range inOrderOnce(append(own, all...)) {
		if outline.IsDetail(e.Type) {
			byOperation[e.Operation] = append(byOperation[e.Operation], e)
		}
	}
	for _, o := range outlines {
		op, err := newOperation(o, byOperation[o.ID])
		if err != nil {
			return nil, err
		}
		if op.Ledger != "" {
			ops = append(ops, op)
		}
	}
	return ops, nil
}

// inOrderOnce sorts events by their numbers, and keeps the first version of each.
func inOrderOnce(all []events.Event) []events.Event {
	compare := func(a, b events.Event) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Ledger, b.Ledger)) }
	slices.SortStableFunc(all, compare)
	return slices.CompactFunc(all, func(a, b events.Event) bool { return compare(a, b) == 0 })
}

// homeEvents returns the events that the home has of some outlines.
func (x *index) homeEvents(ctx context.Context, outlines []*Outline) (all []events.Event, err error) {
	outlines = slices.DeleteFunc(slices.Clone(outlines), func(o *Outline) bool { return !o.InHome })
	if len(outlines) == 0 {
		return nil, nil
	}
	err = x.home.View(ctx, func(v *ledger.View) error {
		all = nil
		for _, o := range outlines {
			for e, err := range v.Events(ledger.Query{After: o.First - 1, Package: o.Key.Package, Operation: o.ID}) {
				if err != nil {
					return err
				}
				if e.Seq > o.Last {
					break
				}
				all = append(all, e)
			}
		}
		return nil
	})
	return all, err
}
