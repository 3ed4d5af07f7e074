package query

import (
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Outage is the time for which a package was not right, after one failed deploy or several in a row.
type Outage struct {
	// Failures has the ids of those deploys.
	Failures []string
	// Since is the start of the first of them, since a bad change is live before it is known to be bad.
	Since time.Time
	// EndedBy is the id of the operation that ended the outage, and Until the end of that operation. Both are zero while it lasts.
	EndedBy string
	Until   time.Time
	// Recovered is set if that operation put the package right, and did not remove it.
	Recovered bool
}

// Over reports whether the outage has ended.
func (o Outage) Over() bool { return o.EndedBy != "" }

// Took is the length of an outage that is over.
func (o Outage) Took() time.Duration { return elapsed(o.Since, o.Until) }

// Unrecovered returns the outage that still lasts, or nil.
func (s *Stats) Unrecovered() *Outage {
	if last := len(s.Outages) - 1; last >= 0 && !s.Outages[last].Over() {
		return &s.Outages[last]
	}
	return nil
}

// Recoveries returns the lengths of the outages from which the package has recovered.
func (s *Stats) Recoveries() (all Durations) {
	for _, o := range s.Outages {
		if o.Recovered {
			all = append(all, o.Took())
		}
	}
	return all
}

// followOutages lets the package's next operation begin, prolong or end an outage.
func (s *Stats) followOutages(op *Outline) {
	if isFailure(op) {
		if s.Unrecovered() == nil {
			s.Outages = append(s.Outages, Outage{Since: op.Started})
		}
		outage := s.Unrecovered()
		outage.Failures = append(outage.Failures, op.ID)
	}
	outage := s.Unrecovered()
	if outage == nil {
		return
	}
	// A failure policy returns to what its deploy found, which is right only if nothing had failed before.
	undone := op.Undone && len(outage.Failures) == 1 && (isFailure(op) || op.Kind == events.Settle)
	recovered := undone || succeeded(op, events.Deploy) || succeeded(op, events.Rollback)
	if recovered || succeeded(op, events.Remove) {
		outage.EndedBy = op.ID
		outage.Until = op.Ended
		outage.Recovered = recovered
	}
}

// elapsed is never negative, though a clock may be set back, and the clocks of two machines may disagree.
func elapsed(from, to time.Time) time.Duration { return max(to.Sub(from), 0) }

// Durations is some lengths of time, in any order.
type Durations []time.Duration

// Median returns the middle one, or the mean of the two in the middle. Of none it is zero.
func (d Durations) Median() time.Duration {
	if len(d) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(d))
	low, high := sorted[(len(d)-1)/2], sorted[len(d)/2]
	return low + (high-low)/2
}

// P95 returns the shortest one that 95% of them do not exceed. Of none it is zero.
func (d Durations) P95() time.Duration {
	if len(d) == 0 {
		return 0
	}
	rank := (95*len(d) + 99) / 100
	return slices.Sorted(slices.Values(d))[rank-1]
}
