package events

import "time"

// Generation is a state in which a package was Ready, with all that a rollback needs to return to it.
type Generation struct {
	// Number is 0 for the releases as the package's first deploy found them.
	Number int       `json:"generation"`
	Time   time.Time `json:"time"`
	// By is the actor who made it, or else [ByZarf] or [ByHelm].
	By string `json:"by"`
	// Message is the note that was given to the operation which made it.
	Message    string      `json:"message,omitempty"`
	Definition Definition  `json:"definition"`
	Components []Component `json:"components"`
}

// The makers of a generation that are no actor of decklog's.
const (
	ByZarf = "zarf"
	ByHelm = "helm"
)

// GenerationsAdopted records good generations that others have made, oldest first.
type GenerationsAdopted struct {
	Generations []Generation `json:"generations"`
}

// Type implements [Payload].
func (GenerationsAdopted) Type() Type { return TypeGenerationsAdopted }
