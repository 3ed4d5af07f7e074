package ledger

import (
	"fmt"
	"iter"
	"slices"

	"github.com/decklog/decklog/events"
)

// Verdict is the result of comparing a chain with a witness.
type Verdict string

// The verdicts.
const (
	// Agrees means that the chain has every event that the witness remembers of it.
	Agrees Verdict = "Agrees"
	// Disagrees means that the chain was cut or rewritten, or else the witness was.
	Disagrees Verdict = "Disagrees"
	// Ahead means that the witness knows of later events, which a copy or a restore has left out.
	Ahead Verdict = "Ahead"
	// Silent means that the witness remembers none of the chain's events.
	Silent Verdict = "Silent"
	// Unreachable means that the witness could not be asked.
	Unreachable Verdict = "Unreachable"
)

// Witness is a record of some of a ledger's hashes that is kept outside it. A chain
// alone cannot show that its tail was cut, or that all of it was rewritten.
type Witness struct {
	Name string
	// Marks must have been made before the chain was read. They come in any
	// order, and those of other ledgers are passed over.
	Marks iter.Seq2[events.Mark, error]
	// MayLead is set if the chain is a copy, which the ledger may have outgrown.
	MayLead bool
	// Whole is set if the witness should remember every event.
	Whole bool
	// Withholds, if set, reports the events that a whole witness is not meant to have. It is called once Marks has been read.
	Withholds func(seq uint64) bool
}

// WitnessResult is the report of comparing a chain with one witness.
type WitnessResult struct {
	Witness string  `json:"witness"`
	Verdict Verdict `json:"verdict"`
	// Through is the last event whose hash matches, which confirms all the events before it too.
	Through uint64 `json:"through"`
	Detail  string `json:"detail,omitempty"`
}

// Err returns an error that wraps [ErrDamaged] if the witness disagrees.
func (r WitnessResult) Err() error {
	if r.Verdict != Disagrees {
		return nil
	}
	return damagedf("%s disagrees: %s", r.Witness, r.Detail)
}

// Compare compares the chain with a witness's marks.
func (c *Chain) Compare(w Witness) WitnessResult {
	r := WitnessResult{Witness: w.Name, Verdict: Silent}
	var differs, hidden uint64
	var beyond, branch events.Mark
	known := make([]bool, c.length)
	for mark, err := range w.Marks {
		if err != nil {
			return WitnessResult{Witness: w.Name, Verdict: Unreachable, Detail: err.Error()}
		}
		i := slices.IndexFunc(c.lineage, func(last events.Mark) bool { return last.Ledger == mark.Ledger })
		switch seq := mark.Head.Seq; {
		case i < 0:
		case seq > c.lineage[i].Head.Seq && i < len(c.lineage)-1:
			branch = later(branch, mark)
		case seq > c.lineage[i].Head.Seq:
			beyond = later(beyond, mark)
		case c.withheld.Hides(seq):
			hidden = max(hidden, seq)
		case seq > 0 && c.Hash(seq) == mark.Head.Hash:
			r.Verdict, r.Through = Agrees, max(r.Through, seq)
			place, _ := c.withheld.place(seq)
			known[place-1] = true
		case differs == 0 || seq < differs:
			differs = seq
		}
	}

	switch end := c.Last().Head.Seq; {
	case differs > 0:
		r.Verdict, r.Through, r.Detail = Disagrees, 0, c.rewritten(differs)
	case beyond.Head.Seq > 0 && !w.MayLead:
		r.Verdict, r.Detail = Disagrees, c.truncated(beyond.Head.Seq)
	case hidden > 0 && !w.Whole && !w.MayLead:
		r.Verdict, r.Detail = Disagrees, KnowsWithheld(hidden)
	case hidden > 0 && !w.Whole:
		r.Verdict, r.Detail = Ahead, KnowsWithheld(hidden)
	case beyond.Head.Seq > 0:
		r.Verdict, r.Detail = Ahead, fmt.Sprintf("the ledger has gone on from event %d to event %d", end, beyond.Head.Seq)
	case branch.Head.Seq > 0:
		r.Verdict = Ahead
		r.Detail = fmt.Sprintf("ledger %s, which this one was restored from, went on to event %d", branch.Ledger, branch.Head.Seq)
	case w.Whole:
		if gap := c.firstUnknown(w, known, r.Through); gap > 0 {
			r.Detail = fmt.Sprintf("but it has gaps, the first at event %d; `decklog ledger flush` fills them", gap)
		}
	}
	return r
}

// firstUnknown returns the first event before another that a whole witness ought to know and does not, or 0.
func (c *Chain) firstUnknown(w Witness, known []bool, before uint64) (first uint64) {
	for seq := range c.Backward() {
		place, _ := c.withheld.place(seq)
		if seq < before && !known[place-1] && (w.Withholds == nil || !w.Withholds(seq)) {
			first = seq
		}
	}
	return first
}

// KnowsWithheld words the result of a witness that knows an event for which a copy has only a stand-in.
func KnowsWithheld(seq uint64) string {
	return fmt.Sprintf("it knows event %d, which is withheld here", seq)
}

// CompareNoted compares the chain with a head that somebody noted. Unlike other
// witnesses, it is known to be about this chain, so the chain must have it.
func (c *Chain) CompareNoted(mark events.Mark) WitnessResult {
	r := WitnessResult{Witness: "the noted head", Verdict: Disagrees}
	seq := mark.Head.Seq
	for place := range c.Backward() {
		if seq > 0 {
			break
		} else if c.Hash(place) == mark.Head.Hash {
			seq = place
		}
	}
	switch {
	case mark.Ledger != "" && !slices.Contains(c.Ledgers(), mark.Ledger):
		r.Detail = "no event is of ledger " + mark.Ledger
	case seq == 0:
		r.Detail = "no event has its hash"
	case c.withheld.Hides(seq):
		r.Detail = KnowsWithheld(seq)
	case c.Hash(seq) == "":
		r.Detail = c.truncated(seq)
	case c.Hash(seq) != mark.Head.Hash:
		r.Detail = c.rewritten(seq)
	default:
		r.Verdict, r.Through = Agrees, seq
	}
	return r
}

// JustRestored reports whether the last event is that of a restore, which what it was restored from cannot know.
func (c *Chain) JustRestored() bool {
	n := len(c.lineage)
	return n > 1 && c.lineage[n-2].Head.Seq+1 == c.Last().Head.Seq
}

func (c *Chain) rewritten(seq uint64) string {
	return fmt.Sprintf("event %d had another hash, so it or an earlier one was changed", seq)
}

func (c *Chain) truncated(seq uint64) string {
	return fmt.Sprintf("event %d is missing: the ledger once reached event %d", c.Last().Head.Seq+1, seq)
}

func later(a, b events.Mark) events.Mark {
	if b.Head.Seq > a.Head.Seq {
		return b
	}
	return a
}
