package outline

import (
	"cmp"
	"slices"
)

// Set joins the pages of any ledgers. Its zero value is empty.
type Set struct {
	operations map[string]*Outline
	drift      []*Outline
	links      []Link
	// driftSkipped has, by ledger, the last event of the drift that is to be left out.
	driftSkipped map[string]uint64
}

// Add takes a page over. Its caller must not use the page again.
func (s *Set) Add(p *Page) {
	if s.operations == nil {
		s.operations = map[string]*Outline{}
	}
	for _, part := range p.Operations {
		if known := s.operations[part.ID]; known != nil {
			known.join(part)
		} else {
			s.operations[part.ID] = part
		}
	}
	s.drift = append(s.drift, p.Drift...)
	s.links = append(s.links, p.Links...)
}

// SkipDrift leaves out the drift so far, so that a follower is told only of what is new.
func (s *Set) SkipDrift() {
	if s.driftSkipped == nil {
		s.driftSkipped = map[string]uint64{}
	}
	for _, o := range s.drift {
		s.driftSkipped[o.Ledger] = max(s.driftSkipped[o.Ledger], o.Last)
	}
	s.drift = nil
}

// ForgetMessages drops the positions of messages, for a stream that another has replaced.
func (s *Set) ForgetMessages() {
	for _, o := range s.operations {
		o.Messages = nil
	}
	s.drift = slices.DeleteFunc(s.drift, func(o *Outline) bool { return !o.InHome })
}

// Outlines returns the operations whose starts are known, and the bursts of drift. Each comes after its causes: the earlier
// ones of its ledger, and the work of other ledgers that this had found on a package. Beyond that, they go by their times.
// The secondhand outlines among them may repeat each other, and operations that are known. Further pages change the outlines that it has returned.
func (s *Set) Outlines() []*Outline {
	ledgers := s.byLedger()
	for _, entries := range ledgers {
		s.markUnfinished(entries, ledgers)
	}
	for id, entries := range ledgers {
		ledgers[id] = withSecondhand(entries)
	}
	return inCausalOrder(ledgers)
}

// entry is an outline or a link, at its place in a ledger.
type entry struct {
	seq     uint64
	outline *Outline
	link    *Link

	// before is the entry before it in its ledger, and clock its place in the order of all ledgers, once that is known.
	before  *entry
	clock   int64
	clocked bool
}

// byLedger returns each ledger's entries in order.
func (s *Set) byLedger() map[string][]*entry {
	ledgers := map[string][]*entry{}
	for _, o := range s.operations {
		if o.First != 0 {
			o.conclude()
			ledgers[o.Ledger] = append(ledgers[o.Ledger], &entry{seq: o.First, outline: o})
		}
	}
	for _, o := range s.drift {
		if o.Last > s.driftSkipped[o.Ledger] {
			burst := *o // joinBursts extends it
			burst.Messages = slices.Clip(o.Messages)
			ledgers[o.Ledger] = append(ledgers[o.Ledger], &entry{seq: o.First, outline: &burst})
		}
	}
	for i, link := range s.links {
		ledgers[link.Ledger] = append(ledgers[link.Ledger], &entry{seq: link.Seq, link: &s.links[i]})
	}
	for id, entries := range ledgers {
		slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.seq, b.seq) })
		if len(s.drift) > 0 {
			ledgers[id] = joinBursts(entries)
		}
	}
	return ledgers
}
