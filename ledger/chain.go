package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"slices"

	"github.com/decklog/decklog/events"
)

const hashBlock = 4096

// Chain holds the hashes of a run of events whose links have been checked.
type Chain struct {
	// hashes is in blocks, so that growing never needs the memory twice.
	hashes [][][sha256.Size]byte
	length uint64
	// lineage has the last event of each ledger in the chain, oldest first.
	lineage []events.Mark
	// partial allows stand-ins, which no ledger's own file has. The hashes leave out the events that they stand for.
	partial  bool
	withheld Withholding
}

// Check returns the chain of some events, which must be all of a ledger's from
// the first, or stand-ins for them. An error that wraps [ErrDamaged] names the first bad one.
func Check(log iter.Seq2[events.Event, error]) (*Chain, error) {
	c := &Chain{partial: true}
	return c, c.consume(log, func(events.Event) error { return nil })
}

// Last returns the mark of the last event, which is zero if there is none.
func (c *Chain) Last() events.Mark {
	if len(c.lineage) == 0 {
		return events.Mark{}
	}
	return c.lineage[len(c.lineage)-1]
}

// Withheld says which events the chain has only stand-ins for.
func (c *Chain) Withheld() *Withholding { return &c.withheld }

// CheckEnd returns an error if the chain ends with a stand-in. One is published only along with the event after it.
func (c *Chain) CheckEnd() error {
	if end := c.Last().Head.Seq; c.withheld.Hides(end) {
		return damagedf("event %d is missing: the events before it are withheld, and only it could show that they are other clusters'", end+1)
	}
	return nil
}

// Backward yields the numbers of the events that are not withheld, from the last to the first.
func (c *Chain) Backward() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		runs := c.withheld.runs
		for seq := c.Last().Head.Seq; seq > 0; seq-- {
			if n := len(runs); n > 0 && runs[n-1].Last == seq {
				seq = runs[n-1].First
				runs = runs[:n-1]
			} else if !yield(seq) {
				return
			}
		}
	}
}

// Ledgers lists the ids that the chain has gone by, oldest first.
func (c *Chain) Ledgers() []string {
	ids := make([]string, len(c.lineage))
	for i, last := range c.lineage {
		ids[i] = last.Ledger
	}
	return ids
}

// Recognize returns the mark of the event with a number, if stored has that event's hash.
func (c *Chain) Recognize(seq uint64, stored []byte) (events.Mark, bool) {
	hash := c.Hash(seq)
	if hash == "" || *c.digest(seq) != sha256.Sum256(stored) {
		return events.Mark{}, false
	}
	i := slices.IndexFunc(c.lineage, func(last events.Mark) bool { return seq <= last.Head.Seq })
	return events.Mark{Ledger: c.lineage[i].Ledger, Head: events.Head{Seq: seq, Hash: hash}}, true
}

// digest returns the hash of an event, or nil if the chain does not have it.
func (c *Chain) digest(seq uint64) *[sha256.Size]byte {
	place, _ := c.withheld.place(seq)
	if place == 0 || place > c.length {
		return nil
	}
	return &c.hashes[(place-1)/hashBlock][(place-1)%hashBlock]
}

// Hash returns the hash of an event, or "" if the chain does not have it.
func (c *Chain) Hash(seq uint64) string {
	digest := c.digest(seq)
	if digest == nil {
		return ""
	}
	return hex.EncodeToString(digest[:])
}

// consume extends the chain with each event, and then passes that on.
func (c *Chain) consume(log iter.Seq2[events.Event, error], take func(events.Event) error) error {
	next, stop := iter.Pull2(log)
	defer stop()
	ahead := func(yield func(events.Event) bool) {
		for e, err, ok := next(); ok && err == nil && yield(e); {
			e, err, ok = next()
		}
	}
	for {
		e, err, ok := next()
		if !ok || err != nil {
			return err
		}
		if err := c.extend(e, ahead); err != nil {
			return err
		}
		if err := take(e); err != nil {
			return err
		}
	}
}

// extend checks and adds the next event. It reads ahead only after a fault, to tell
// which event is wrong.
func (c *Chain) extend(e events.Event, ahead iter.Seq[events.Event]) error {
	last := c.Last()
	seq := last.Head.Seq + 1
	_, standIn := e.Withheld()
	switch {
	case e.Type == events.TypeWithheld && (!standIn || !c.partial):
		return damagedf("event %d is missing: a stand-in has taken its place", seq)
	case e.First() != seq:
		return orderError(e, seq, ahead)
	case e.Prev != last.Head.Hash && standIn:
		return damagedf("event %d was changed", max(seq-1, 1))
	case e.Prev != last.Head.Hash:
		return linkError(e, ahead)
	}
	parent, restored := e.Parent()
	switch {
	case seq == 1, restored && parent == last && !slices.Contains(c.Ledgers(), e.Ledger):
		c.lineage = append(c.lineage, events.Mark{})
	case restored, e.Ledger != last.Ledger:
		return damagedf("event %d was changed: it does not continue ledger %s", seq, last.Ledger)
	}
	if c.partial {
		if err := c.withheld.Add(e, c.Hash); err != nil {
			return err
		}
	}
	if standIn {
		c.lineage[len(c.lineage)-1] = e.Mark()
		return nil
	}
	if c.length%hashBlock == 0 {
		// The first block grows as it fills, since a fleet has many short ledgers.
		c.hashes = append(c.hashes, make([][sha256.Size]byte, 0, min(c.length, hashBlock)))
	}
	block := &c.hashes[len(c.hashes)-1]
	*block = append(*block, sha256.Sum256(e.Bytes()))
	c.length++
	c.lineage[len(c.lineage)-1] = events.Mark{Ledger: e.Ledger, Head: events.Head{Seq: seq, Hash: c.Hash(seq)}}
	return nil
}

func orderError(e events.Event, seq uint64, ahead iter.Seq[events.Event]) error {
	for later := range ahead {
		if later.Seq == seq && e.Seq > seq {
			return damagedf("events %d and %d were reordered", seq, e.Seq)
		} else if later.Seq == seq {
			return damagedf("event %d is out of place: it stands again before event %d", e.Seq, seq)
		}
	}
	return damagedf("event %d is missing: its place holds an event numbered %d", seq, e.Seq)
}

// linkError names the event that broke a link: the one before e, unless the next
// event's link to e is broken too.
func linkError(e events.Event, ahead iter.Seq[events.Event]) error {
	if e.Seq == 1 {
		return damagedf("event 1 was changed")
	}
	for next := range ahead {
		if next.Seq == e.Seq+1 && next.Prev != e.Head().Hash {
			return damagedf("event %d was changed", e.Seq)
		}
		return damagedf("event %d was changed", e.Seq-1)
	}
	return damagedf("event %d was changed, or else event %d", e.Seq-1, e.Seq)
}
