package outline

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// inCausalOrder sorts the outlines of all ledgers by a clock that shows their own time, unless that is not after their causes'.
func inCausalOrder(ledgers map[string][]*entry) []*Outline {
	var all []*entry
	for _, entries := range ledgers {
		for i, e := range entries {
			if i > 0 {
				e.before = entries[i-1]
			}
			if e.outline != nil {
				all = append(all, e)
			}
		}
	}
	for _, e := range all {
		e.setClock(ledgers)
	}
	slices.SortFunc(all, func(a, b *entry) int {
		if a.clock != b.clock {
			return cmp.Compare(a.clock, b.clock)
		}
		return cmp.Or(cmp.Compare(a.outline.Ledger, b.outline.Ledger), cmp.Compare(a.seq, b.seq))
	})
	outlines := make([]*Outline, len(all))
	for i, e := range all {
		outlines[i] = e.outline
	}
	return outlines
}

// setClock sets the entry's clock, and first those of its causes. Only forged events can be their own causes.
func (e *entry) setClock(ledgers map[string][]*entry) {
	if e.clocked {
		return
	}
	e.clocked, e.clock = true, math.MinInt64
	var elsewhere *entry
	if e.link == nil {
		e.clock = e.outline.Started.UnixNano()
	} else if known := e.link.known(ledgers); len(known) > 0 {
		elsewhere = known[len(known)-1]
	}
	for _, cause := range []*entry{e.before, elsewhere} {
		if cause != nil {
			cause.setClock(ledgers)
			e.clock = max(e.clock, cause.clock+1)
		}
	}
}

// known returns the entries of the other ledger that came before the link.
func (l *Link) known(ledgers map[string][]*entry) []*entry {
	entries := ledgers[l.Other]
	switch {
	case l.Other == l.Ledger:
		return nil
	case l.OtherSeq != 0:
		return entries[:sort.Search(len(entries), func(i int) bool { return entries[i].seq > l.OtherSeq })]
	}
	for i, e := range slices.Backward(entries) {
		if e.outline != nil && !e.outline.Started.After(l.OtherTime) {
			return entries[:i+1]
		}
	}
	return nil
}
