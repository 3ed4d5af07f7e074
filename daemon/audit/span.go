package audit

import (
	"fmt"
	"strings"
)

// maxSpans is how many spans [Spans.String] lists.
const maxSpans = 10

// Span is a run of a ledger's events, by their numbers.
type Span struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Spans is a list of spans in ascending order.
type Spans []Span

func (s Spans) count() (n uint64) {
	for _, span := range s {
		n += span.Last - span.First + 1
	}
	return n
}

// String gives "event 3" or "events 3, 7 to 9".
func (s Spans) String() string {
	if s.count() == 1 {
		return fmt.Sprint("event ", s[0].First)
	}
	shown := min(len(s), maxSpans)
	words := make([]string, shown)
	for i, span := range s[:shown] {
		words[i] = fmt.Sprint(span.First)
		if span.Last > span.First {
			words[i] += fmt.Sprint(" to ", span.Last)
		}
	}
	text := "events " + strings.Join(words, ", ")
	if shown < len(s) {
		text += fmt.Sprintf(" and %d more", s[shown:].count())
	}
	return text
}

// split returns the events that are within a span, and the others.
func (s Spans) split(by Span) (inside, outside Spans) {
	for _, span := range s {
		common := Span{max(span.First, by.First), min(span.Last, by.Last)}
		if common.First > common.Last {
			outside = append(outside, span)
			continue
		}
		inside = append(inside, common)
		if span.First < common.First {
			outside = append(outside, Span{span.First, common.First - 1})
		}
		if common.Last < span.Last {
			outside = append(outside, Span{common.Last + 1, span.Last})
		}
	}
	return inside, outside
}

// then appends later spans, and joins those that touch.
func (s Spans) then(later ...Span) Spans {
	for _, span := range later {
		if last := len(s) - 1; last >= 0 && s[last].Last+1 == span.First {
			s[last].Last = span.Last
		} else {
			s = append(s, span)
		}
	}
	return s
}
