package audit

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// checkWitness compares each excerpt with what a witness remembers, which may go further.
func (x *excerptSet) checkWitness(w ledger.Witness) {
	comparisons := map[string]*comparison{}
	for _, p := range x.excerpts {
		comparisons[p.ledger] = &comparison{excerpt: p}
	}
	for mark, err := range w.Marks {
		if err != nil {
			for _, p := range x.excerpts {
				p.record(ledger.WitnessResult{Witness: w.Name, Verdict: ledger.Unreachable, Detail: err.Error()})
			}
			return
		}
		if c := comparisons[mark.Ledger]; c != nil {
			c.compare(mark.Head)
		}
	}
	for _, c := range comparisons {
		c.record(c.result(w))
	}
}

// comparison is the result so far of comparing one excerpt with one witness.
type comparison struct {
	*excerpt
	// agrees is the last event whose hash matches, differs the first whose hash
	// does not, and latest the last that the witness knows of. hidden is the last of those that is withheld.
	agrees, differs, latest, hidden uint64
}

func (c *comparison) compare(head events.Head) {
	c.latest = max(c.latest, head.Seq)
	switch l := c.find(head.Seq); {
	case l == nil && c.withheld.Hides(head.Seq):
		c.hidden = max(c.hidden, head.Seq)
	case l == nil:
	case l.Head == head:
		l.vouched = true
		c.agrees = max(c.agrees, head.Seq)
	case c.differs == 0 || head.Seq < c.differs:
		c.differs = head.Seq
	}
}

func (c *comparison) result(w ledger.Witness) ledger.WitnessResult {
	t := ledger.WitnessResult{Witness: w.Name, Verdict: ledger.Silent, Through: c.agrees}
	switch {
	case c.differs > 0:
		t.Verdict, t.Through, t.Detail = ledger.Disagrees, 0, fmt.Sprintf("event %d had another hash", c.differs)
	case c.latest > c.end:
		t.Verdict, t.Detail = ledger.Ahead, fmt.Sprintf("the ledger has gone on from event %d to event %d", c.end, c.latest)
	case c.hidden > 0 && !w.Whole:
		t.Verdict, t.Detail = ledger.Ahead, ledger.KnowsWithheld(c.hidden)
	case c.agrees > 0:
		t.Verdict = ledger.Agrees
	}
	return t
}

func (p *excerpt) record(t ledger.WitnessResult) {
	p.results = append(p.results, t)
	if p.fault == nil {
		p.fault = t.Err()
	}
}

// checkHead looks for a head that somebody noted, which the export must have.
func (x *excerptSet) checkHead(mark events.Mark) {
	const witness = "the noted head"
	for _, p := range x.excerpts {
		i := slices.IndexFunc(p.links, func(l link) bool { return l.Hash == mark.Head.Hash })
		if i >= 0 && (mark.Head.Seq == 0 || mark.Head.Seq == p.links[i].Seq) && (mark.Ledger == "" || x.byLedger[mark.Ledger] != nil) {
			p.links[i].vouched = true
			p.record(ledger.WitnessResult{Witness: witness, Verdict: ledger.Agrees, Through: p.links[i].Seq})
			return
		}
	}
	p := x.byLedger[mark.Ledger]
	if p == nil {
		p = x.excerpts[0]
	}
	p.record(ledger.WitnessResult{Witness: witness, Verdict: ledger.Disagrees, Detail: "the export has no such event"})
}

// unvouched returns the events that could have been changed unseen. A witness
// vouches for those before an event only back to the nearest gap.
func (p *excerpt) unvouched() (spans Spans) {
	vouched := false
	for i, l := range slices.Backward(p.links) {
		adjacent := i+1 < len(p.links) && p.links[i+1].Seq == l.Seq+1
		switch {
		case l.vouched || vouched && adjacent:
			vouched = true
		case !vouched && adjacent:
			spans[len(spans)-1].First = l.Seq
		default:
			vouched = false
			spans = append(spans, Span{First: l.Seq, Last: l.Seq})
		}
	}
	slices.Reverse(spans)
	return spans
}
