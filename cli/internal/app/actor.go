package app

import (
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

const (
	actorVariable       = "DECKLOG_ACTOR"
	clusterNameVariable = "DECKLOG_CLUSTER_NAME"
)

// Actor returns who runs this command: the machine's account, and the person whom the environment names.
func Actor() events.Actor { return withPerson(operation.CurrentActor(), os.Getenv) }

func withPerson(actor events.Actor, env environment) events.Actor {
	person, source := env.first(actorVariable), actorVariable
	if system, found := findCI(env); found && person == "" {
		person, source = system.person(env), system.name
	}
	if actor.Person = events.CleanName(person); actor.Person != "" {
		actor.ClaimedBy = source
	}
	return actor
}

// completeNames refuses the names that the user has set if they cannot be recorded as they are.
func (o *Options) completeNames(flags *pflag.FlagSet) error {
	env := environment(os.Getenv)
	if err := events.CheckName(env.first(actorVariable)); err != nil {
		return Usagef("%s is not a name: %w", actorVariable, err)
	}
	source := "--cluster-name"
	if !flags.Changed("cluster-name") {
		o.Access.Name, source = env(clusterNameVariable), clusterNameVariable
	}
	o.Access.Name = strings.TrimSpace(o.Access.Name)
	if err := events.CheckName(o.Access.Name); err != nil {
		return Usagef("%s is not a name: %w", source, err)
	}
	return nil
}

// InCI reports whether the process runs in a job of a CI system that decklog knows.
func InCI() bool {
	_, found := findCI(os.Getenv)
	return found
}
