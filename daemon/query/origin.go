package query

import "github.com/decklog/decklog/events"

// Origins maps an operation's id to the origin of its owner: the Kubernetes
// user and the CI run. Only the event that starts or resumes it records those.
type Origins map[string]events.Origin

// Of returns the origin of an event's actor, and must be given events in order.
// A request to cancel and a blocked recovery are not the owner's, and have only an origin of their own.
func (o Origins) Of(e events.Event) events.Origin {
	if origin, ok := originIn(e); ok {
		o[e.Operation] = origin
	}
	if e.Type == events.TypeCancelRequested || e.Type == events.TypeRecoveryBlocked {
		payload, _ := e.Payload()
		request, _ := payload.(events.CancelRequested)
		return request.Origin
	}
	return o[e.Operation]
}

// ActorNames returns the names by which [HistoryOptions.Actor] selects an
// event: the user, user@host and, where there are such, the person and the Kubernetes user.
func ActorNames(e events.Event, origin events.Origin) []string {
	names := []string{e.Actor.User, e.Actor.Account()}
	if e.Actor.Person != "" {
		names = append(names, e.Actor.Person, e.Actor.String())
	}
	if origin.KubernetesUser != "" {
		names = append(names, origin.KubernetesUser)
	}
	return names
}

func hasOrigin(t events.Type) bool {
	return t == events.TypeOperationStarted || t == events.TypeOperationResumed || t == events.TypeRescueRequested
}

func originIn(e events.Event) (events.Origin, bool) {
	if !hasOrigin(e.Type) {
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
