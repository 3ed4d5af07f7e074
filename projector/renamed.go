package projector

// Step is the old name of [StepState].
type Step = StepState

// Cut is the old name of [Interrupted].
var Cut = Interrupted
