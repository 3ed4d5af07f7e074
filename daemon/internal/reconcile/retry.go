package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// DefaultStateNamespace is where Zarf keeps package secrets.
const DefaultStateNamespace = "zarf"

// RetryDelay returns the pause before the next try of a step that failed. As in Zarf, a deploy's actions have none.
func RetryDelay(op *projector.Operation, kind events.StepKind) time.Duration {
	if op.Kind == events.Deploy && kind == events.StepAction {
		return 0
	}
	return time.Duration(op.Policy.RetryDelay)
}

// Expiry returns the event that fails an action in place of a further try at a
// given time, or nil if that try may start. As in Zarf, the action's limit
// counts from its first try.
func Expiry(step *projector.StepState, at time.Time) *events.RetriesExpired {
	if step.Action == nil || step.Tries == 0 {
		return nil
	}
	limit := step.Action.TimeLimit()
	if limit == 0 || at.Sub(step.Began) < limit {
		return nil
	}
	return &events.RetriesExpired{
		StepRef: step.StepRef,
		Message: fmt.Sprintf("%s; its maxTotalSeconds of %.0f leaves no time for another try", step.Last.Message, limit.Seconds()),
	}
}

// NextCommands spells the commands that take up the open removal again after a step
// has failed. Other operations, and cleanup steps, have none.
func NextCommands(p *projector.Package, step events.Step) []string {
	op := p.Operation
	switch {
	case !op.Kind.Removes(), step.Cleanup:
		return nil
	case step.Kind != events.StepDeleteData && !slices.Contains(op.Selection(), step.Component):
		return []string{"once the cause is gone, run `decklog deploy --prune` again"}
	}
	again := removeCommandFor(p, onRecord(p, op.Selection()))
	return []string{
		"once the cause is gone, continue from this step: " + again,
		"or go on without it: " + again + " --skip " + step.ID,
	}
}

// onRecord returns those of some components that a package still has.
func onRecord(p *projector.Package, components []string) []string {
	return slices.DeleteFunc(slices.Clone(components), func(name string) bool { return p.Component(name) == nil })
}

// removeCommandFor spells the command that removes some of a package's components.
func removeCommandFor(p *projector.Package, components []string) string {
	if len(components) < len(p.Components) {
		return RemoveCommand(p.Key) + " --components " + strings.Join(components, ",")
	}
	return RemoveCommand(p.Key)
}

// RemoveCommand spells the command that removes a package.
func RemoveCommand(key events.Key) string { return command("remove", key) }

// command spells one of decklog's commands on a package.
func command(name string, key events.Key) string {
	text := "decklog " + name + " " + nameInCommand(key)
	if key.StateNamespace != DefaultStateNamespace {
		text += " --state-namespace " + key.StateNamespace
	}
	return text
}

// nameInCommand spells the arguments that name a package within its state namespace.
func nameInCommand(key events.Key) string {
	if key.Override == "" {
		return key.Package
	}
	return key.Package + " -n " + key.Override
}
