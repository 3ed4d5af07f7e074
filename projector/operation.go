package projector

import (
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Operation is the fold of one operation's events.
type Operation struct {
	ID      string               `json:"id"`
	Kind    events.OperationKind `json:"kind"`
	Actor   events.Actor         `json:"actor"`
	Started time.Time            `json:"started"`
	Policy  events.Policy        `json:"policy"`
	// Steps holds the plan, then the steps that were derived from it on the way.
	Steps    []*StepState `json:"steps"`
	Deploys  []string     `json:"deploys,omitempty"`
	Removes  []string     `json:"removes,omitempty"`
	Restores int          `json:"restores,omitempty"`
	Only     []string     `json:"only,omitempty"`
	// Message is the user's note.
	Message string `json:"message,omitempty"`
	// Finishes is as in [events.OperationStarted].
	Finishes *events.Finishing `json:"finishes,omitempty"`

	// Halt is the first thing that went wrong: a step's last failure, a
	// cancel or, in a deploy, the owner's death.
	Halt       *Halt  `json:"halt,omitempty"`
	Cancelled  bool   `json:"cancelled,omitempty"`
	Resumed    bool   `json:"resumed,omitempty"`
	Superseded string `json:"superseded,omitempty"`
	// Inherited is set if it was open when its ledger was restored.
	Inherited bool `json:"inherited,omitempty"`
	// Before is the record that a full rollback of this deploy returns to.
	Before *Snapshot                 `json:"before,omitempty"`
	End    *events.OperationFinished `json:"end,omitempty"`
}

// Halt is why an operation stopped going forward.
type Halt struct {
	Reason events.Reason `json:"reason"`
	// Step is the step that failed, if one did.
	Step string `json:"step,omitempty"`
	// By says who cancelled, and how.
	By string `json:"by,omitempty"`
}

// Snapshot is a package's definition and components at one time.
type Snapshot struct {
	Definition events.Definition  `json:"definition"`
	Components []events.Component `json:"components"`
}

// StepState is a step of the plan and how far it has come.
type StepState struct {
	events.Step
	// Tries counts the starts, and Failures the tries that failed.
	Tries    int  `json:"tries,omitempty"`
	Failures int  `json:"failures,omitempty"`
	Running  bool `json:"running,omitempty"`
	// Began is when the first try of an action with a time limit started, and
	// Expired is set once it is too late for another.
	Began   time.Time `json:"began,omitzero"`
	Expired bool      `json:"expired,omitempty"`
	// Orphaned marks a running try whose owner is gone.
	Orphaned bool   `json:"orphaned,omitempty"`
	Waiting  string `json:"waiting,omitempty"`
	// Troubles are those that the running try has found, and that have not passed.
	Troubles []events.Trouble `json:"troubles,omitempty"`
	// Pushed names the images or the repository that the running try has put on record.
	Pushed []string     `json:"pushed,omitempty"`
	Found  events.Found `json:"found,omitzero"`
	// Adopted lists the objects that the step took over.
	Adopted []events.Object `json:"adopted,omitempty"`
	// Moved lists the tags or branches that the step has overwritten, or was about to.
	Moved events.Moves `json:"moved,omitzero"`
	// Replaces is the chart's version on record before the step.
	Replaces string `json:"replaces,omitempty"`
	// FoundForeign is set if the release's newest revision was not the one on record.
	FoundForeign bool `json:"foundForeign,omitempty"`
	// Inputs is as in [events.FinishedAction].
	Inputs string `json:"inputs,omitempty"`
	// Last is the outcome of the latest try that has one.
	Last Result `json:"last,omitzero"`
}

// Result is what matters of a try once it has ended.
type Result struct {
	Outcome  events.Outcome  `json:"outcome"`
	Reason   events.Reason   `json:"reason,omitempty"`
	Message  string          `json:"message,omitempty"`
	Manual   []string        `json:"manual,omitempty"`
	Kept     []string        `json:"kept,omitempty"`
	Revision events.Revision `json:"revision,omitzero"`
	Hooks    []events.Hook   `json:"hooks,omitzero"`
}

// Done reports whether the step succeeded or was skipped.
func (s *StepState) Done() bool {
	return !s.Running && (s.Last.Outcome == events.Succeeded || s.Last.Outcome == events.Skipped)
}

// clearRunning clears what holds of a step only while it runs.
func (s *StepState) clearRunning() {
	s.Running, s.Orphaned, s.Waiting, s.Troubles, s.Pushed = false, false, "", nil, nil
}

// Exhausted reports whether the step failed and has no try left.
func (s *StepState) Exhausted() bool {
	return !s.Running && s.Last.Outcome == events.Failed && (s.Failures > s.Retries || s.Expired)
}

// Step returns a step by its id, or nil.
func (o *Operation) Step(id string) *StepState {
	if i := o.indexOf(id); i >= 0 {
		return o.Steps[i]
	}
	return nil
}

func (o *Operation) indexOf(id string) int {
	return slices.IndexFunc(o.Steps, func(s *StepState) bool { return s.ID == id })
}

// stepFor returns the step, and adds it if the plan lacks it.
func (o *Operation) stepFor(step events.Step) *StepState {
	if o.Step(step.ID) == nil {
		o.Steps = append(o.Steps, &StepState{Step: step})
	}
	return o.Step(step.ID)
}

// completed reports whether all of a component's planned work is done.
func (o *Operation) completed(component string) bool {
	return !slices.ContainsFunc(o.Steps, func(s *StepState) bool { return s.Component == component && !s.Cleanup && !s.Done() })
}

// purged reports whether a release may leave the record. A waived purge is done
// from the start, so it counts only once the uninstall before it is done too.
func (o *Operation) purged(release events.Release) bool {
	has := func(kind events.StepKind, done bool) bool {
		return slices.ContainsFunc(o.Steps, func(s *StepState) bool { return s.Release == release && s.Kind == kind && s.Done() == done })
	}
	return has(events.StepPurge, true) && !has(events.StepUninstall, false)
}

// triedRollback reports whether a step has begun to return a release to a revision, and is not done.
func (o *Operation) triedRollback() bool {
	return slices.ContainsFunc(o.Steps, func(s *StepState) bool { return s.Kind == events.StepRollback && s.Tries > 0 && !s.Done() })
}

func (o *Operation) notePushed(id, name string) {
	if step := o.Step(id); step != nil {
		step.Pushed = append(step.Pushed, name)
	}
}

func (o *Operation) halt(h Halt) {
	if o.Halt == nil {
		o.Halt = &h
	}
}
