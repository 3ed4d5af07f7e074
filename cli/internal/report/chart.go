package report

import (
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/query"
)

const (
	// mostBars leaves each bar a few pixels on a phone.
	mostBars = 62
	// fewestBars keeps a short history from filling the chart with one block.
	fewestBars = 12
	mostLabels = 5
)

// interval is the stretch of time that one bar stands for.
type interval struct {
	Name   string
	layout string
	// start returns the start of the nth interval after the one that holds a time.
	start func(t time.Time, n int) time.Time
}

var intervals = []interval{
	{"hour", "Jan 2 15:04", func(t time.Time, n int) time.Time { return t.Truncate(time.Hour).Add(time.Duration(n) * time.Hour) }},
	{"day", "Jan 2", func(t time.Time, n int) time.Time { return midnight(t.Year(), t.Month(), t.Day()+n) }},
	{"week", "Jan 2", func(t time.Time, n int) time.Time {
		sinceMonday := (int(t.Weekday()) + 6) % 7
		return midnight(t.Year(), t.Month(), t.Day()-sinceMonday+7*n)
	}},
	{"month", "Jan 2006", func(t time.Time, n int) time.Time { return midnight(t.Year(), t.Month()+time.Month(n), 1) }},
	{"year", "2006", func(t time.Time, n int) time.Time { return midnight(t.Year()+n, time.January, 1) }},
}

func midnight(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// chart is deploys and failures over time.
type chart struct {
	interval
	Bars []*bar
	// Top is the count at the top of the scale. It is even, so that the middle line has a whole number.
	Top int
}

// bar is the deploys that started in one interval.
type bar struct {
	query.Counts
	from  time.Time
	Label string
	// OnAxis is set for the few bars whose labels are written beneath them.
	OnAxis bool
	// Latest is the last operation that started in the interval, if any did.
	Latest *entry
}

// newChart returns nil if none of the operations counts as a deploy.
func newChart(operations []*entry) *chart {
	if countAll(operations).Deploys == 0 {
		return nil
	}
	c := emptyChart(startsOf(operations))
	for _, op := range operations {
		i, exact := slices.BinarySearchFunc(c.Bars, op.From, func(b *bar, t time.Time) int { return b.from.Compare(t) })
		if !exact {
			i--
		}
		c.Bars[i].Add(&op.outline)
		c.Bars[i].Latest = op
		c.Top = max(c.Top, c.Bars[i].Deploys)
	}
	c.Top += c.Top % 2
	return c
}

// emptyChart covers a period with the shortest intervals of which it takes no more than [mostBars].
func emptyChart(first, last time.Time) *chart {
	first, last = first.UTC(), last.UTC()
	c := &chart{}
	for _, c.interval = range intervals {
		if c.start(first, mostBars).After(last) {
			break
		}
	}
	if earlier := c.start(last, 1-fewestBars); earlier.Before(first) {
		first = earlier
	}
	for n := 0; !c.start(first, n).After(last); n++ {
		from := c.start(first, n)
		c.Bars = append(c.Bars, &bar{from: from, Label: from.Format(c.layout)})
	}
	for i := 0; i < len(c.Bars)-1; i += (len(c.Bars) + mostLabels - 1) / mostLabels {
		c.Bars[i].OnAxis = true
	}
	return c
}

// Middle is the count halfway up the scale.
func (c *chart) Middle() int { return c.Top / 2 }

// Percent is the height of a count.
func (c *chart) Percent(count int) float64 { return 100 * float64(count) / float64(c.Top) }

// Succeeded counts the deploys that did not fail.
func (b *bar) Succeeded() int { return b.Deploys - b.Failures }

// startsOf returns the earliest and the latest start of one or more operations.
func startsOf(operations []*entry) (first, last time.Time) {
	byStart := func(a, b *entry) int { return a.From.Compare(b.From) }
	return slices.MinFunc(operations, byStart).From, slices.MaxFunc(operations, byStart).From
}
