package reconcile

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// CancelRemoval plans to give up the removal or the prune that a package's handover is for.
func CancelRemoval(p *projector.Package, by events.Actor) Plan {
	return finishing(*p.Handover).obstructed(events.ReasonCancelled, by.String()+" has cancelled it", removeTheRest(p, nil, nil))
}

// continueRemoval takes its steps from the handover, and not from the record, so that it can do nothing which was not asked for.
func continueRemoval(p *projector.Package, h events.Handover, heads map[events.Release]Head) Plan {
	plan := finishing(h)
	var steps []events.Step
	for _, step := range h.Steps {
		if step.Kind == events.StepUninstall || step.Kind == events.StepPurge {
			if _, chart := p.Chart(step.Release); chart == nil {
				continue // an earlier finisher has removed it
			}
			if head := heads[step.Release]; head.Revision.Exists() && head.Revision != step.Expect && !h.Includes(head.Author) {
				return plan.obstructed(events.ReasonSuperseded, madeSince(step.Release, head.Revision),
					"to keep what is left, with its data, deploy the package again", "or "+removeTheRest(p, nil, nil))
			}
		}
		steps = append(steps, step)
	}

	// Whatever follows a command may rely on it, as an uninstall does on a backup.
	removes := onRecord(p, h.Removes)
	if due := slices.IndexFunc(steps, func(s events.Step) bool { return s.Kind == events.StepAction }); due >= 0 {
		obstacle := fmt.Sprintf("the action %s is due, and no command that comes from the cluster runs unasked", steps[due].ID)
		removes = slices.DeleteFunc(removes, func(name string) bool { return hasStepOf(steps[due:], name) || !hasStepOf(steps, name) })
		steps = steps[:due]
		plan = plan.obstructed(events.ReasonUnconfirmed, obstacle, removeTheRest(p, steps, removes))
		if len(steps) == 0 {
			return plan
		}
	}
	plan.Start.Kind, plan.Start.Steps, plan.Start.Removes = h.Kind, chain(steps...), removes
	return plan
}

func hasStepOf(steps []events.Step, component string) bool {
	return slices.ContainsFunc(steps, func(s events.Step) bool { return s.Component == component })
}

// removeTheRest is the manual step that ends a package's handover, once some of its steps are taken and
// some components are gone. Its command removes no more than was asked for, and waives what was waived.
func removeTheRest(p *projector.Package, taken []events.Step, gone []string) string {
	h := p.Handover
	left := onRecord(p, h.Removes)
	isWhole := len(left) == len(p.Components)
	left = slices.DeleteFunc(left, func(name string) bool { return slices.Contains(gone, name) })
	switch {
	case h.Kind == events.Prune:
		return "to remove the rest, run the deploy with --prune again"
	case len(left) == 0 && !isWhole:
		return "nothing is left to remove; to make the package Ready, deploy it again"
	}
	again := RemoveCommand(p.Key)
	if !isWhole {
		again = removeCommandFor(p, left)
	}
	for _, waived := range h.Waived {
		_, chart := p.Chart(waived.Release)
		purged := slices.ContainsFunc(taken, func(s events.Step) bool { return s.Kind == events.StepPurge && s.Release == waived.Release })
		if waived.Kind == events.StepDeleteData || chart != nil && !purged && slices.Contains(left, waived.Component) {
			again += " --skip " + waived.ID
		}
	}
	return "to remove the rest: " + again
}
