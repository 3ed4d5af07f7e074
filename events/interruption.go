package events

// InterruptionRecorded says that the owner of another ledger's operation is gone. The operation
// has been settled, by this ledger or a third.
type InterruptionRecorded struct {
	Operation string `json:"operation"`
	// Last is the last event of the operation that the actor knew of. A signature of this event
	// covers that event and all before it, since they cannot change without changing its hash.
	Last Mark `json:"last"`
}

// Type implements [Payload].
func (InterruptionRecorded) Type() Type { return TypeInterruptionRecorded }

// EndsSettling reports whether the event is the end of an operation that has settled another ledger's.
func (e Event) EndsSettling() bool {
	if e.Type != TypeOperationFinished {
		return false
	}
	payload, _ := e.Payload() // an end that cannot be read is of no settling
	end, _ := payload.(OperationFinished)
	return end.Reason == ReasonSettled
}
