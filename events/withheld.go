package events

import (
	"encoding/json"
	"time"
)

// TypeWithheld is the type of a stand-in for a run of events that a stream does not show, because they are
// about other clusters. Streams and their exports have stand-ins, and no ledger does, so [Types] leaves it out.
const TypeWithheld Type = "Withheld"

// maxWithheld keeps a count of events from overflowing, whatever a stand-in claims.
const maxWithheld = 1 << 53

// Withheld is the data of a stand-in. Its envelope has the Prev of the run's first event, and the Seq of the last.
type Withheld struct {
	// From is the number of the run's first event, and Hash the hash of its last.
	From uint64 `json:"from"`
	Hash string `json:"hash"`
	// Parent is set if the run starts with a [LedgerRestored].
	Parent Mark `json:"parent,omitzero"`
}

// StandIn returns the stand-in for a ledger's events from w.From through a number. They follow the hash prev.
func (w Withheld) StandIn(ledger string, through uint64, prev string, at time.Time) (Event, error) {
	data, err := json.Marshal(w)
	if err != nil {
		return Event{}, err
	}
	return Event{Type: TypeWithheld, Data: data}.Seal(ledger, Head{Seq: through - 1, Hash: prev}, at)
}

// Withheld returns the run that the event stands in for, if it is a well-formed stand-in.
func (e Event) Withheld() (Withheld, bool) {
	if e.Type != TypeWithheld {
		return Withheld{}, false
	}
	var w Withheld // declared only here, as it is allocated, and readers ask this of every event
	if unmarshal(e.Data, &w) != nil {
		return Withheld{}, false
	}
	bare := e.Key == Key{} && e.Operation == ""
	return w, bare && w.From > 0 && w.From <= e.Seq && e.Seq < maxWithheld
}

// First returns the event's number or, for a stand-in, that of the first event in its run.
func (e Event) First() uint64 {
	if w, ok := e.Withheld(); ok {
		return w.From
	}
	return e.Seq
}
