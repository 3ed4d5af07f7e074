package events

// Actor is who caused an event. All of it is a claim: it is what the writer's environment said, and nothing checks it.
type Actor struct {
	// User and Host are the account and the machine that the process ran on.
	User string `json:"user"`
	Host string `json:"host"`
	// Person is who the process ran for, if its environment named anyone. A daemon runs for nobody.
	Person string `json:"person,omitempty"`
	// ClaimedBy is what named the person: DECKLOG_ACTOR, or a CI system such as "github".
	ClaimedBy string `json:"claimedBy,omitempty"`
	// Daemon is set when the user's daemon acted, not a command they ran.
	Daemon bool `json:"daemon,omitempty"`
}

// AsDaemon returns the actor of a daemon on the same account. It names no person, since a
// daemon outlives the job that started it, and goes on to recover the work of others.
func (a Actor) AsDaemon() Actor { return Actor{User: a.User, Host: a.Host, Daemon: true} }

// Account returns user@host.
func (a Actor) Account() string { return a.User + "@" + a.Host }

// Name returns the shortest name for the actor: the person, or else the account.
func (a Actor) Name() string {
	switch {
	case a.Daemon:
		return a.Account() + " (daemon)"
	case a.Person != "":
		return CleanName(a.Person)
	}
	return a.Account()
}

// String returns the [Actor.Name], with the account beside a person: "oncall as root@runner".
func (a Actor) String() string {
	if a.Daemon || a.Person == "" {
		return a.Name()
	}
	return a.Name() + " as " + a.Account()
}
