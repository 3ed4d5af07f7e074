package report

import (
	"maps"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/query"
)

// totals is the figures of `decklog stats`, summed over the operations on the page.
type totals struct {
	query.Counts
	// Recoveries are those that one of the operations brought about.
	Recoveries query.Durations
	// First and Last are the earliest and the latest start.
	First, Last time.Time
}

func newTotals(operations []*entry, stats []query.Stats) totals {
	if len(operations) == 0 {
		return totals{}
	}
	t := totals{Counts: countAll(operations)}
	t.First, t.Last = startsOf(operations)
	shown := map[string]bool{}
	for _, op := range operations {
		shown[op.ID] = true
	}
	for _, s := range stats {
		for _, outage := range s.Outages {
			if outage.Recovered && shown[outage.EndedBy] {
				t.Recoveries = append(t.Recoveries, outage.Took())
			}
		}
	}
	return t
}

func countAll(operations []*entry) (counts query.Counts) {
	for _, op := range operations {
		counts.Add(&op.outline)
	}
	return counts
}

// month is the operations that started in one month, the newest first.
type month struct {
	query.Counts
	Start      time.Time
	Operations []*entry
}

// byMonth groups operations, the newest month first. Within a month they keep the order of their causes.
func byMonth(operations []*entry) []*month {
	months := map[time.Time]*month{}
	for _, op := range slices.Backward(operations) {
		from := op.From.UTC()
		start := midnight(from.Year(), from.Month(), 1)
		if months[start] == nil {
			months[start] = &month{Start: start}
		}
		m := months[start]
		m.Add(&op.outline)
		m.Operations = append(m.Operations, op)
	}
	return slices.SortedFunc(maps.Values(months), func(a, b *month) int { return b.Start.Compare(a.Start) })
}
