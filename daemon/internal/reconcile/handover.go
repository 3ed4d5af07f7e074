package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Head is what the labels of Helm's records say of a release. It is zero if there are none.
type Head struct {
	// Revision, Status and Author are those of the newest record, and Authors has the operation that wrote each record.
	Revision events.Revision
	Status   string
	Author   string
	Authors  []string
}

// Finish plans the operation that takes up a package's handover, once the revisions that its
// operation left pending are settled. The steps are those that the operation's own home would take, up to
// the first command. There are none if another writer has changed one of their releases since.
func Finish(p *projector.Package, heads map[events.Release]Head) Plan {
	h := *p.Handover
	if h.Kind.Removes() {
		return continueRemoval(p, h, heads)
	}
	return carryOutPolicy(p, h, heads)
}

// finishing returns a settling that takes up a handover, and has no steps yet.
func finishing(h events.Handover) Plan {
	h.Setback = ""
	return Plan{Start: events.OperationStarted{Kind: events.Settle, Policy: h.Policy, Finishes: &events.Finishing{Handover: h}}}
}

// obstructed returns a settling that only records why a plan is not carried out, and what a person can do.
func (p Plan) obstructed(cause events.Reason, obstacle string, manual ...string) Plan {
	plan := finishing(p.Start.Finishes.Handover)
	f := plan.Start.Finishes
	f.Cause, f.Obstacle, f.Manual = cause, obstacle, manual
	return plan
}

// WithoutRights returns the plan that leaves the work of one from [Finish] to somebody who has some rights.
func (p Plan) WithoutRights(key events.Key, user string, lacking []string) Plan {
	obstacle := fmt.Sprintf("%s may not %s", cmp.Or(user, "the settler"), strings.Join(firstFew(lacking), ", nor "))
	plan := p.obstructed(events.ReasonForbidden, obstacle, fmt.Sprintf("with more rights, %s: %s", p.Start.Finishes.Owed(), command("recover", key)))
	plan.Start.Finishes.Setback = events.LackedRights
	return plan
}

func carryOutPolicy(p *projector.Package, h events.Handover, heads map[events.Release]Head) Plan {
	if gotThrough(h, heads) {
		return finishing(h).obstructed(events.ReasonInterrupted, "all its steps had succeeded")
	}
	h.Applied = slices.Clone(h.Applied)
	var changed string
	for i := range h.Applied {
		applied := &h.Applied[i]
		head := heads[applied.Release]
		if !applied.Revision.Exists() && slices.Contains(head.Authors, h.Operation) {
			applied.Revision = head.Revision // the step had not ended, so no undo can have followed it
		}
		if undoSteps(h.Policy, stateOf(*applied)) != nil {
			changed = cmp.Or(changed, changedSinceApply(&h, *applied, head))
		}
	}
	plan := finishing(h)
	manual := leftByPolicy(p, h)
	if changed != "" {
		return plan.obstructed(events.ReasonSuperseded, changed, manual...)
	}
	plan.Start.Finishes.Manual = manual
	for _, owed := range undo(interrupted(h, nil)) {
		step, head := owed.Step, heads[owed.Release]
		// An earlier try may have got through. The step then finds nothing to do, and only puts the record right.
		if step.Kind == events.StepRollback && head.Revision != step.Expect && head.Status == "deployed" {
			step.To = head.Revision
		}
		step.Expect = head.Revision
		plan.Start.Steps = append(plan.Start.Steps, step)
	}
	return plan
}

// gotThrough reports whether a deploy lacked only its final event. Its own home would call it a success, and undo nothing.
func gotThrough(h events.Handover, heads map[events.Release]Head) bool {
	return h.LastSteps && !slices.ContainsFunc(h.Applied, func(applied events.AppliedChart) bool {
		head := heads[applied.Release]
		return applied.Outcome != events.Succeeded && (head.Author != h.Operation || head.Status != "deployed")
	})
}

// changedSinceApply says how another writer has changed a release that a deploy wrote a revision of, or returns "".
func changedSinceApply(h *events.Handover, applied events.AppliedChart, head Head) string {
	// Helm uninstalls a release without a new revision, and leaves the labels alone.
	uninstalled := !head.Revision.Exists() || head.Status == "uninstalled" || head.Status == "uninstalling"
	switch {
	case !applied.Revision.Exists():
		return ""
	case head.Revision.Exists() && !h.Includes(head.Author):
		return madeSince(applied.Release, head.Revision)
	case uninstalled && applied.Found.Latest.Exists():
		return fmt.Sprintf("another writer has uninstalled release %s since", applied.Release)
	}
	return ""
}

// leftByPolicy lists what the deploy's own home would do, and no other can.
func leftByPolicy(p *projector.Package, h events.Handover) (manual []string) {
	if h.Overwrote && len(p.Good) > 0 {
		manual = append(manual, "put back the tags and branches that the deploy may have overwritten: "+command("rollback", p.Key))
	}
	var overwritten []string
	for _, applied := range h.Applied {
		for _, o := range applied.Adopted {
			overwritten = append(overwritten, o.String())
		}
	}
	if len(overwritten) > 0 {
		manual = append(manual, "the deploy took over these objects, and only its machine knew what they held; restore their content yourself: "+
			strings.Join(firstFew(overwritten), ", "))
	}
	for _, component := range p.Components {
		if component.Status != events.StatusFailed || component.Generation != p.Generation {
			continue
		}
		actions, _ := p.Definition.Component(component.Name).Actions() // the deploy has read the same text
		for _, step := range actionSteps(component.Name, onFailure, actions.OnDeploy, actions.OnDeploy.OnFailure, 0) {
			if step.Action.Cmd != "" && slices.Contains(h.OnFailure, step.StepRef) {
				manual = append(manual, fmt.Sprintf("the action %s has not run, as its command comes from the cluster; review it, give it the deploy's folder and variables, and run it yourself: %s",
					step.ID, strings.TrimSpace(step.Action.Cmd)))
			}
		}
	}
	return manual
}

// interrupted returns a deploy as its own home would have it after the crash, with the steps that have been taken to undo it.
func interrupted(h events.Handover, undoing []*projector.StepState) *projector.Operation {
	op := &projector.Operation{ID: h.Operation, Kind: h.Kind, Actor: h.Actor, Policy: h.Policy}
	for _, applied := range h.Applied {
		op.Steps = append(op.Steps, stateOf(applied))
	}
	op.Steps = append(op.Steps, undoing...)
	return op
}

func stateOf(applied events.AppliedChart) *projector.StepState {
	return &projector.StepState{
		Step: applied.Step, Tries: 1, Found: applied.Found, Replaces: applied.Replaces,
		Last: projector.Result{Outcome: applied.Outcome, Reason: applied.Reason, Revision: applied.Revision},
	}
}

// RestoreDefinition makes a plan that rolls a deploy back put on record the definition that the deploy found, if a
// good generation has that. Tags and branches that have not gone back need the deploy's own definition, which says what it pushed.
func (p *Plan) RestoreDefinition(now *projector.Package, good []events.Generation) {
	f := p.Start.Finishes
	if f.Obstacle != "" || f.Overwrote || f.BeforeDigest == "" {
		return
	}
	for _, g := range slices.Backward(good) {
		if g.Definition.Digest != f.BeforeDigest {
			continue
		}
		var declared []events.Release
		for _, chart := range declaredCharts(f.Before) {
			declared = append(declared, chart.Release)
		}
		p.Definition = new(now.Redefine(g.Definition, declared))
		return
	}
}

// nextFinishing is [Next] for a settling that has taken up a handover, while none of its steps runs.
func (steps byID) nextFinishing(op *projector.Operation) Decision {
	stopped := op.Cancelled || op.Superseded != "" || op.Inherited
	if owed := first(op.Steps, steps.ready); owed != nil && !stopped {
		return Decision{Start: []*projector.StepState{owed}}
	}

	f := op.Finishes
	if f.Obstacle != "" {
		return Decision{Finish: obstructedEnd(f)}
	}
	notes, undone := reportUndo(interrupted(f.Handover, op.Steps))
	end := &events.OperationFinished{Outcome: events.Succeeded, Reason: events.ReasonFinished, Manual: f.Manual, Undone: undone}
	if left := first(op.Steps, func(s *projector.StepState) bool { return !s.Done() }); left != nil {
		end.Outcome, end.Reason, end.HandsOver = events.Failed, cmp.Or(left.Last.Reason, events.ReasonInterrupted), true
	}
	switch {
	case op.Superseded != "":
		end.Outcome, end.Reason, end.HandsOver = events.Failed, events.ReasonSuperseded, false
		notes = append(notes, op.Superseded)
	case op.Cancelled && end.HandsOver:
		end.Reason = events.ReasonCancelled
		notes = append(notes, "the undoing was cancelled")
	}
	end.Message = strings.Join(slices.Insert(notes, 0, stoppedWithoutEnding(f.Kind, f.Actor)), "; ")
	return Decision{Finish: end}
}

// obstructedEnd ends an operation that has done what it could of a handover.
func obstructedEnd(f *events.Finishing) *events.OperationFinished {
	left := "it is not finished"
	if f.Kind == events.Deploy {
		left = "its failure policy is not carried out"
	}
	return &events.OperationFinished{
		Outcome: events.Failed, Reason: f.Cause, Manual: f.Manual, HandsOver: f.Setback != "",
		Message: fmt.Sprintf("%s; %s, as %s", stoppedWithoutEnding(f.Kind, f.Actor), left, f.Obstacle),
	}
}
