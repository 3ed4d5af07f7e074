package spec

import (
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// Removal is the onRemove actions of an operation, ready to run.
type Removal struct {
	// Actions holds them by step, whole and with their tokens filled.
	Actions map[string]events.Action
	// Scopes holds what they can refer to, by component.
	Scopes map[string]*scope.Scope
}
