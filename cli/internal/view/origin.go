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

func originIn(e events.Event) (events.Origin, bool) {
	if e.Type != events.TypeOperationStarted && e.Type != events.TypeOperationResumed && e.Type != events.TypeRescueRequested {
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
