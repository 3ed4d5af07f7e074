package fleet

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	operations "github.com/decklog/decklog/ledger/outline"
)

// Index has outlined a stream's messages in a set, and reads the messages that the outlines point to.
type Index struct {
	set    *operations.Set
	mirror *mirror.Mirror
	// stream is how the stream stood when it was last read, and through the position of its last message then.
	stream  mirror.Snapshot
	through uint64
}

// ReadIndex adds the outlines of all a stream's operations to a set. It starts from the pages that [mirror.Bucket] holds, reads
// only the messages that they lack, and stores the result there. Without the bucket it gives the same answer, from the whole stream.
func ReadIndex(ctx context.Context, m *mirror.Mirror, set *operations.Set) (*Index, error) {
	u := &indexUpdate{cache: cache{mirror: m}, add: set.Add}
	if err := u.run(ctx); err != nil {
		return nil, err
	}
	return &Index{set, m, u.stream, u.stream.End()}, nil
}

// EmptyIndex returns an index to which [Index.CatchUp] adds a stream from its first message, once there is one.
func EmptyIndex(m *mirror.Mirror, set *operations.Set) *Index { return &Index{set: set, mirror: m} }

// CatchUp adds the messages that have come since it last read the stream, and calls onEvent with their events.
func (x *Index) CatchUp(ctx context.Context, onEvent func(events.Event)) error {
	stream, err := x.mirror.Snapshot(ctx)
	if err != nil {
		return err
	}
	after := x.through
	replaced := after > 0 && (!stream.Created().Equal(x.stream.Created()) || stream.End() < after)
	if replaced {
		after = 0
	} else if stream.End() == after {
		return nil
	}
	var page operations.Page
	for msg, err := range messagesBetween(ctx, stream, after, stream.End()) {
		if err != nil {
			return err
		}
		for _, e := range eventsIn(msg) {
			page.Add(e, msg.Position)
			onEvent(e)
		}
	}
	if replaced {
		x.set.ForgetMessages()
	}
	x.set.Add(&page)
	x.stream, x.through = stream, stream.End()
	return nil
}

// Events returns the events in the messages of some outlines, in the stream's order.
func (x *Index) Events(ctx context.Context, outlines []*operations.Outline) (all []events.Event, err error) {
	var positions []uint64
	for _, o := range outlines {
		positions = append(positions, o.Messages...)
	}
	slices.Sort(positions)
	messages, err := x.stream.MessagesAt(ctx, slices.Compact(positions))
	for _, msg := range messages {
		all = append(all, eventsIn(msg)...)
	}
	return all, err
}

// eventsIn passes over a message without events, which [State.Faults] counts.
func eventsIn(msg mirror.Message) []events.Event {
	all, _ := msg.Events()
	return all
}

// indexUpdate brings the pages of outlines up to date. Each page covers a run of messages, whatever
// ledgers they are of, so only the last is ever written again, and a missing one can be made by itself.
type indexUpdate struct {
	cache
	// add, if set, is given each page.
	add func(*operations.Page)

	stream mirror.Snapshot
	// outdated has the stored pages that are of no use, by their first positions, until they are overwritten.
	outdated map[uint64]*record
}

func (u *indexUpdate) run(ctx context.Context) error {
	var stored []*record
	load := func() (err error) {
		stored, err = u.records.list(ctx, pageKeys)
		return err
	}
	return u.use(ctx, operations.Version, load, func(stream mirror.Snapshot) error {
		u.stream = stream
		if err := u.complete(ctx, u.usable(stored)); err != nil {
			return err
		}
		for from, r := range u.outdated {
			u.store(ctx, pageKey(from), &record{Source: u.source, revision: r.revision})
		}
		return nil
	})
}

func pageKey(from uint64) string { return pageKeys + strconv.FormatUint(from, 10) }

// usable returns the stored pages that hold and that each add something, in order.
func (u *indexUpdate) usable(stored []*record) (pages []*record) {
	u.outdated = map[uint64]*record{}
	slices.SortFunc(stored, func(a, b *record) int { return cmp.Compare(a.From, b.From) })
	var covered uint64
	for _, r := range stored {
		if !u.rebuild && r.Page != nil && u.holds(r) && r.Through > covered && r.Through <= u.stream.End() {
			pages, covered = append(pages, r), r.Through
		} else {
			u.outdated[r.From] = r
		}
	}
	return pages
}

// complete passes on the stored pages, and outlines the messages before, between and after them.
func (u *indexUpdate) complete(ctx context.Context, pages []*record) error {
	last := &record{Through: u.start - 1}
	for _, next := range pages {
		if err := u.extend(ctx, last, next.From-1); err != nil {
			return err
		}
		last = next
	}
	return u.extend(ctx, last, u.stream.End())
}

// extend fills a page, and as many new ones as it takes, with the messages up to a position. It passes them all on.
func (u *indexUpdate) extend(ctx context.Context, r *record, through uint64) error {
	if r.Through >= through {
		u.passOn(r)
		return nil
	}
	if r.Page == nil || r.Page.Full() {
		u.passOn(r)
		r = u.pageAfter(r)
	}
	for msg, err := range messagesBetween(ctx, u.stream, r.Through, through) {
		if err != nil {
			return err
		}
		if r.Page.Full() {
			u.keep(ctx, r)
			r = u.pageAfter(r)
		}
		for _, e := range eventsIn(msg) {
			r.Page.Add(e, msg.Position)
		}
		r.Through = msg.Position
	}
	r.Through = through
	u.keep(ctx, r)
	return nil
}

func (u *indexUpdate) pageAfter(r *record) *record {
	next := &record{From: r.Through + 1, Through: r.Through, Page: &operations.Page{}}
	if old := u.outdated[next.From]; old != nil {
		next.revision = old.revision
	}
	return next
}

// keep stores a page and passes it on. Under a limit, the stream's first
// message is soon gone, so what is left of the page that had it is not worth a key.
func (u *indexUpdate) keep(ctx context.Context, r *record) {
	if isRemnant := r.From == u.start && u.start > 1 && !r.Page.Full(); !isRemnant {
		r.Source = u.source
		u.storeIfFits(ctx, pageKey(r.From), r)
		delete(u.outdated, r.From)
	}
	u.passOn(r)
}

func (u *indexUpdate) passOn(r *record) {
	if u.add != nil && r.Page != nil {
		u.add(r.Page)
	}
}
