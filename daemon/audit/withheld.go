package audit

import (
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// Withheld says which of a ledger's events a stream, or an export of it, does not show.
type Withheld struct {
	Count  uint64 `json:"count"`
	Events Spans  `json:"events"`
	// Unproven is those that no later event is linked across, as in a ledger that an earlier version
	// wrote. Only their publisher says that they are about other clusters.
	Unproven Spans `json:"unproven,omitempty"`
}

// withheldOf describes the withheld events of a ledger that ends with an event, and is zero if there are none. A
// run at its very end is left to the ledger that was restored from there, whose events are linked across it.
func withheldOf(w *ledger.Withholding, end uint64) (described Withheld) {
	for _, run := range w.Runs() {
		span := Span{run.First, run.Last}
		described.Events = append(described.Events, span)
		if !run.Bridged && run.Last < end {
			described.Unproven = append(described.Unproven, span)
		}
	}
	described.Count = described.Events.count()
	return described
}

// withoutStandIns ends a log with an error at its first stand-in, since a ledger needs all its events.
func withoutStandIns(source string, log eventLog) eventLog {
	return func(yield func(events.Event, error) bool) {
		for e, err := range log {
			if run, ok := e.Withheld(); ok && err == nil {
				err = badinput.Errorf("%s withholds %s of ledger %s, as a cluster's stream does with other clusters' events, and a restore needs them all; "+
					"restore from a backup, or from a NATS server that has the whole ledger", source, Spans{{run.From, e.Seq}}, e.Ledger)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}
