package view

import "github.com/decklog/decklog/events"

// Origins remembers on whose authority each operation runs.
type Origins map[string]events.Origin

// Of returns the origin of an event's actor, as far as the events before it
// have told. Who asks for a cancel is not the operation's owner.
func (o Origins) Of(e events.Event) events.Origin {
	if origin, ok := originIn(e); ok {
		o[e.Operation] = origin
	}
	if e.Type == events.TypeCancelRequested || e.Type == events.TypeRecoveryBlocked {
		return events.Origin{}
	}
	return o[e.Operation]
}

// HasOrigin reports whether events of a type say on whose authority their operation goes on.
func HasOrigin(t events.Type) bool {
	return t == events.TypeOperationStarted || t == events.TypeOperationResumed || t == events.TypeRescueRequested
}

func originIn(e events.Event) (events.Origin, bool) {
	if !HasOrigin(e.Type) {
		return events.Origin{}, false
	}
	switch payload, _ := e.Payload(); payload := payload.(type) {
	case events.OperationStarted:
		return payload.Origin, true
	case events.RescueRequested:
		return payload.Origin, true
	case events.OperationResumed:
		return payload.Origin, true
	}
	return events.Origin{}, false
}
