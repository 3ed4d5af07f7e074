package events

// Actor is who caused an event.
type Actor struct {
	User string `json:"user"`
	Host string `json:"host"`
	// Daemon is set when the user's daemon acted, not a command they ran.
	Daemon bool `json:"daemon,omitempty"`
}

func (a Actor) String() string {
	if a.Daemon {
		return a.User + "@" + a.Host + " (daemon)"
	}
	return a.User + "@" + a.Host
}
