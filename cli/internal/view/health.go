package view

import (
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// Health is how a package's objects are in the cluster now.
type Health struct {
	Healthy   bool        `json:"healthy"`
	Unhealthy []Unhealthy `json:"unhealthy"`
	// Error says why that is not known.
	Error string `json:"error,omitempty"`
}

// Unhealthy is an object in a [Health].
type Unhealthy struct {
	Namespace string           `json:"namespace"`
	Release   string           `json:"release"`
	Object    events.Object    `json:"object"`
	State     string           `json:"state"`
	Troubles  []events.Trouble `json:"troubles,omitempty"`
}

// NewHealth reports on the results of [operation.Runner.Health].
func NewHealth(found []operation.Unhealthy, err error) *Health {
	h := &Health{Healthy: err == nil && len(found) == 0, Unhealthy: []Unhealthy{}}
	if err != nil {
		h.Error = err.Error()
	}
	for _, u := range found {
		h.Unhealthy = append(h.Unhealthy, Unhealthy{u.Release.Namespace, u.Release.Name, u.Object, u.State, u.Troubles})
	}
	return h
}

func writeHealthLine(b *console.Buffer, h *Health) {
	switch {
	case h == nil:
	case h.Error != "":
		b.Linef("Health:     unknown: %s", h.Error)
	case h.Healthy:
		b.Linef("Health:     all objects are ready now")
	default:
		b.Linef("Health:     %s unhealthy now", phrase.Count(len(h.Unhealthy), "object"))
	}
}

func writeUnhealthy(b *console.Buffer, h *Health) {
	if h == nil || len(h.Unhealthy) == 0 {
		return
	}
	b.Linef("\nUnhealthy:")
	for _, u := range h.Unhealthy {
		b.Linef("  - %s (%s)", u.Object, u.State)
		for _, trouble := range u.Troubles {
			b.Linef("      %s", trouble)
		}
	}
}
