// Package advice says what a user can do about a package that is not Ready. The command that has
// failed and `decklog status` both take their next steps from here. It is pure.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Commands spells commands so that they work as printed.
type Commands struct {
	// Decklog takes the name of a command on the package, and Kubectl all arguments but those that choose the cluster.
	Decklog func(name string) string
	Kubectl func(arguments string) string
	// RecordedRemove is how the package's manual steps spell its removal, which is without the flags that choose the cluster.
	RecordedRemove string
}

// Situation is a package, and what is known of it beyond its record.
type Situation struct {
	Package *projector.Package
	// Stale is set if the cluster has moved on from the record.
	Stale bool
	// Owner says who works on the package's open operation.
	Owner Owner
	// Running and Stalled list the Jobs and Pods of hooks that have not ended, and Failed those that have failed.
	Running, Stalled, Failed []events.Object
}

// Owner is what is known of the process that has an open operation.
type Owner int

// The owners.
const (
	// Unknown is a process on another machine.
	Unknown Owner = iota
	Alive
	Gone
)

// AfterCommand says what to do after a command's own operation has failed. The last step is a command to run.
func AfterCommand(p *projector.Package, op *projector.Operation, decklog func(name string) string) []string {
	if op.Kind.Removes() && len(p.Manual) > 0 {
		return nil // those end with the commands that continue the removal
	}
	steps := []string{retry(op.End.Reason, "run the same command again")}
	if op.Kind == events.Deploy && p.Phase == events.PhaseFailed {
		steps = append(steps, wayBack(p, decklog)...)
	}
	return append(steps, "see where each component stands: "+decklog("status"))
}

// For says all that there is to do in a situation, the package's manual steps included.
func For(s Situation, c Commands) []string {
	p := s.Package
	switch {
	case s.Stale:
		return []string{"read what the cluster has now: " + c.Decklog("status") + " --refresh"}
	case p.Blocked != "":
		return []string{"once the cause is gone, finish the operation: " + c.Decklog("recover")}
	case p.Open() && s.Owner == Gone:
		return append(aboutHooks(s, c), "end the operation, whose process is gone: "+c.Decklog("recover"))
	case p.Open() && s.Owner == Alive:
		return []string{"wait for the operation, or stop it: " + c.Decklog("cancel")}
	case p.Phase == events.PhaseDeploying || p.Phase == events.PhaseRemoving:
		if p.Progress == nil && !p.Open() {
			return nil // Zarf is at work, or was
		}
		return []string{
			"wait for the operation, or stop it: " + c.Decklog("cancel"),
			"if its process has died, end it: " + c.Decklog("recover"),
		}
	}

	steps := aboutHooks(s, c)
	switch h := p.Handover; {
	case h != nil && h.Setback == events.UndoFailed:
		steps = append(steps, "once the cause is gone, "+h.Owed()+": "+c.Decklog("recover"))
	case h != nil && (h.Setback == "" || p.Abandoned != ""):
		steps = append(steps, "settle what the operation left pending, and "+h.Owed()+": "+c.Decklog("recover"))
	case p.Abandoned != "":
		steps = append(steps, "settle what the operation left pending: "+c.Decklog("recover"))
	}
	for _, manual := range p.Manual {
		steps = append(steps, c.respell(manual))
	}
	switch {
	case p.Phase == events.PhaseFailed:
		return append(steps, afterFailure(p, c.Decklog)...)
	case p.Phase == events.PhaseRemovalFailed && len(p.Manual) == 0:
		return append(steps, retry(p.Reason, removeAgain(p, c.Decklog)))
	}
	return steps
}

// respell gives the command of a manual step the flags that choose the cluster.
func (c Commands) respell(manual string) string {
	for _, name := range []string{"remove", "recover", "rollback"} {
		recorded := strings.Replace(c.RecordedRemove, "remove", name, 1)
		if strings.Contains(manual, ": "+recorded) {
			return strings.Replace(manual, ": "+recorded, ": "+c.Decklog(name), 1)
		}
	}
	return manual
}

func aboutHooks(s Situation, c Commands) (steps []string) {
	kubectl := func(verb string, o events.Object) string {
		return c.Kubectl(verb + " " + o.Resource() + " -n " + o.Namespace)
	}
	for _, o := range s.Running {
		steps = append(steps,
			"let the hook finish, as a new deploy would; to watch it: "+kubectl("logs -f", o),
			"or stop the hook, if that is safe halfway: "+kubectl("delete", o))
	}
	for _, o := range s.Stalled {
		steps = append(steps, "see why the hook does not run: "+kubectl("describe", o))
	}
	for _, o := range s.Failed {
		steps = append(steps, "see why the hook failed: "+kubectl("logs", o))
	}
	return steps
}

// afterFailure is for a package that is Failed.
func afterFailure(p *projector.Package, decklog func(string) string) []string {
	if progress := p.UnfinishedRollback(); progress != nil {
		command := fmt.Sprintf("%s --to %d%s", decklog("rollback"), progress.Restores, limitedTo(progress.Only))
		return []string{retry(p.Reason, "roll back again: "+command), "or deploy the version that you want"}
	}
	// The record does not say where the source is, so there is no command to print.
	again := "run the same deploy again"
	if p.Definition.MadeByInstall() {
		again = "run the same install again"
	} else if p.Resumable != nil && len(p.Resumable.Actions) > 0 {
		again += ", with --resume to skip the actions that have finished"
	}
	return append([]string{retry(p.Reason, again)}, wayBack(p, decklog)...)
}

// retry puts before an instruction when to follow it. After a cancel or a crash there is no cause to remove.
func retry(reason events.Reason, instruction string) string {
	if reason == events.ReasonCancelled || reason == events.ReasonInterrupted {
		return "to go on, " + instruction
	}
	return "once the cause is gone, " + instruction
}

// wayBack says how to give up on a deploy that has failed.
func wayBack(p *projector.Package, decklog func(string) string) []string {
	fallback, known := p.Fallback()
	switch {
	case len(p.Releases()) == 0:
		return nil
	case known && p.Runs(fallback):
		return []string{fmt.Sprintf("or settle for generation %[1]d, which every release is back at: %[2]s --to %[1]d", fallback.Number, decklog("rollback"))}
	case known:
		return []string{"or return to the last good generation: " + decklog("rollback")}
	case len(p.Good) > 0:
		return []string{"or see whether there is a good generation to return to: " + decklog("rollback") + " --dry-run"}
	case madeEverything(p):
		return []string{"or, as a first deploy has nothing to roll back to, remove the package and its data: " + decklog("remove")}
	}
	return []string{"there is no good generation to roll back to"}
}

// madeEverything reports whether the package's releases all come from its first deploy, so that a removal takes nothing older.
func madeEverything(p *projector.Package) bool {
	for _, chart := range p.Charts() {
		if chart.TakenOver {
			return false
		}
	}
	return p.Generation == 1 && p.Progress != nil
}

// removeAgain words the rest of a removal. It never names more components than the removal did.
func removeAgain(p *projector.Package, decklog func(string) string) string {
	if p.Progress != nil && p.Progress.Kind == events.Prune {
		return "run the deploy with --prune again"
	}
	var left []string
	if p.Progress != nil {
		left = slices.DeleteFunc(slices.Clone(p.Progress.Only), func(name string) bool { return p.Component(name) == nil })
	}
	switch len(left) {
	case 0:
		return "run the same removal again"
	case len(p.Components):
		return "remove the rest: " + decklog("remove")
	}
	return "remove the rest: " + decklog("remove") + limitedTo(left)
}

func limitedTo(components []string) string {
	if len(components) == 0 {
		return ""
	}
	return " --components " + strings.Join(components, ",")
}
