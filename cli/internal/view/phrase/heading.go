package phrase

import (
	"cmp"
	"fmt"

	"github.com/decklog/decklog/events"
)

// What a command does that is no operation, for a [Heading].
const (
	Cancel   events.OperationKind = "cancel"
	Recovery events.OperationKind = "recovery"
	Rebuild  events.OperationKind = "rebuild"
)

// Heading says what is about to be done to a subject, and in which cluster.
func Heading(subject string, work events.OperationKind, at events.Target) string {
	preposition := cmp.Or(map[events.OperationKind]string{events.Deploy: "to", events.Remove: "from"}[work], "in")
	return fmt.Sprintf("%s: %s %s", subject, Noun(work), Where(preposition, at))
}

// Where names a cluster after a preposition, by the name that was set for it or else its context, and by its server.
func Where(preposition string, at events.Target) string {
	switch {
	case at.Server == "":
		return "without a cluster"
	case at.Name != "":
		return fmt.Sprintf("%s cluster %s (%s)", preposition, at.Label(), at.Server)
	case at.Context == "" || at.Overridden(): // flags may have led the context to another cluster
		return fmt.Sprintf("%s cluster %s", preposition, at.Server)
	}
	return fmt.Sprintf("%s cluster %s (%s)", preposition, at.Context, at.Server)
}

// Operation says what an operation does, where it comes before or after the one that a [Heading] has named.
func Operation(start events.OperationStarted) string {
	if start.Finishes != nil {
		return "finishing " + Finishing(start.Finishes)
	}
	switch start.Kind {
	case events.Prune:
		return "pruning what the package has dropped"
	case events.Settle:
		return "settling the abandoned operation " + start.Settles
	}
	return "going on with the " + Noun(start.Kind)
}

// Finishing names the work that an operation takes up for another machine.
func Finishing(f *events.Finishing) string {
	if f.Kind == events.Deploy {
		return fmt.Sprintf("the abandoned deploy %s by its failure policy, %s", f.Operation, cmp.Or(f.Policy.OnFailure, events.Keep))
	}
	return fmt.Sprintf("the abandoned %s %s", Noun(f.Kind), f.Operation)
}

// Noun returns what an operation of a kind is called.
func Noun(work events.OperationKind) string {
	return cmp.Or(map[events.OperationKind]string{events.Remove: "removal", events.Settle: "settling"}[work], string(work))
}

// Verb returns what a user asks for with an operation of a kind.
func Verb(kind events.OperationKind) string {
	if kind == events.Rollback {
		return "roll back"
	}
	return string(kind)
}
