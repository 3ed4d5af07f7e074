package events

import "slices"

// Handover is what another home needs to finish an operation whose owner has died: to carry out the failure policy
// of a deploy, or to go on with a removal or a prune. It holds no command and no value. Nothing changes one once it is made.
type Handover struct {
	Operation string        `json:"operation"`
	Kind      OperationKind `json:"kind"`
	Actor     Actor         `json:"actor"`
	Policy    Policy        `json:"policy"`
	// Finishers lists the operations that have taken up the work since.
	Finishers []string `json:"finishers,omitempty"`
	// Setback is what kept the last of them from finishing it.
	Setback Setback `json:"setback,omitempty"`

	// Applied lists the charts of a deploy that its policy may have to undo, in the order of its plan.
	Applied []AppliedChart `json:"applied,omitempty"`
	// LastSteps is set if the deploy has no step left but those of Applied that are running.
	LastSteps bool `json:"lastSteps,omitempty"`
	// Overwrote is set if the deploy may have moved a tag or a branch that its policy would put back.
	Overwrote bool `json:"overwrote,omitempty"`
	// OnFailure lists the deploy's onFailure actions that have not started.
	OnFailure []StepRef `json:"onFailure,omitempty"`
	// Before holds the components that the deploy found, and BeforeDigest the digest of their definition. Only the policy [RollBack] needs them.
	Before       []Component `json:"before,omitempty"`
	BeforeDigest string      `json:"beforeDigest,omitempty"`

	// Removes is as in [OperationStarted]. Steps are those that a removal or a prune has yet to take, in order, and without their actions.
	Removes []string `json:"removes,omitempty"`
	Steps   []Step   `json:"steps,omitempty"`
	// Waived lists the steps on releases that its user has skipped.
	Waived []StepRef `json:"waived,omitempty"`
}

// Setback says why a [Handover] that somebody has taken up is still not finished.
type Setback string

// The setbacks.
const (
	// LackedRights means that nothing was tried. Whoever has the rights may go ahead.
	LackedRights Setback = "LackedRights"
	// UndoFailed means that a step failed or was cancelled. Only a person's request tries it again.
	UndoFailed Setback = "UndoFailed"
)

// AppliedChart is a step of a deploy that has begun to install or upgrade a release.
type AppliedChart struct {
	Step
	Found Found `json:"found,omitzero"`
	// Replaces is the chart's version on record before the step.
	Replaces string `json:"replaces,omitempty"`
	// Outcome, Reason and Revision are as in [StepFinished], and zero if the step had not ended.
	Outcome  Outcome  `json:"outcome,omitempty"`
	Reason   Reason   `json:"reason,omitempty"`
	Revision Revision `json:"revision,omitzero"`
	// Adopted lists the objects that the step took over. Only the deploy's own home has their earlier content.
	Adopted []Object `json:"adopted,omitempty"`
}

// Includes reports whether an operation is the one that was handed over, or one that has taken up its work.
func (h *Handover) Includes(operation string) bool {
	return operation != "" && (operation == h.Operation || slices.Contains(h.Finishers, operation))
}

// Owed says what is to be done, as an instruction.
func (h *Handover) Owed() string {
	if h.Kind == Deploy {
		return "carry out the deploy's failure policy"
	}
	if h.Kind == Prune {
		return "finish the prune"
	}
	return "finish the removal"
}

// Finishing is the part of an operation that takes up a [Handover].
type Finishing struct {
	Handover
	// Obstacle says why the operation's steps are not all of the work, if they are not, and Cause says that in a word.
	Obstacle string `json:"obstacle,omitempty"`
	Cause    Reason `json:"cause,omitempty"`
	// Manual lists what the operation leaves to a person, whatever becomes of its steps.
	Manual []string `json:"manual,omitempty"`
}
