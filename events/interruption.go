package events

// InterruptionRecorded says that the owner of another ledger's operation is gone. The actor held the
// package's Lease, so nobody else was at work on the package, and the operation had no end.
type InterruptionRecorded struct {
	Operation string `json:"operation"`
	// Last is the last event of the operation that the actor knew of. A signature of this event
	// covers that event and all before it, since they cannot change without changing its hash.
	Last Mark `json:"last"`
}

// Type implements [Payload].
func (InterruptionRecorded) Type() Type { return TypeInterruptionRecorded }
