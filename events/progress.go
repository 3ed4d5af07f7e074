package events

// Progress is how far a deploy, a rollback or a removal has come with each chart. A chart's [Status]
// cannot say that: it tells of the last operation that reached the chart, which may be an earlier one.
// Nothing changes a Progress once it is made.
type Progress struct {
	Kind OperationKind `json:"kind"`
	// Restores is the generation that a rollback returns to.
	Restores int `json:"restores,omitempty"`
	// Only names the components that a rollback is limited to, or that a removal takes off the record.
	Only []string `json:"only,omitempty"`
	// Charts are in the order of the plan, and include those that are not on record.
	Charts []ChartProgress `json:"charts,omitempty"`
}

// ChartProgress is a chart in a [Progress]. One without a release stands for a component that has no chart.
type ChartProgress struct {
	Component string  `json:"component"`
	Release   Release `json:"release,omitzero"`
	Name      string  `json:"name,omitempty"`
	// Version is the one that the operation deploys, and Replaces the one on record before the chart's step.
	Version  string `json:"version,omitempty"`
	Replaces string `json:"replaces,omitempty"`
	// Found is the number of the release's newest revision before the chart's step.
	Found int `json:"found,omitempty"`
	// Foreign is set if the step found another revision than the one on record, so that another tool had been at work.
	Foreign bool        `json:"foreign,omitempty"`
	Result  ChartResult `json:"result"`
	// Undo is set once a failure policy has begun to take the step back.
	Undo ChartResult `json:"undo,omitempty"`
	// Hooks are as in [StepFinished].
	Hooks []Hook `json:"hooks,omitzero"`
}

// IsAheadOf reports whether the operation saw a newer revision than a chart's record has. It then never reached the chart, and another tool made that revision.
func (c ChartProgress) IsAheadOf(recorded Chart) bool {
	return c.Result == ChartNotReached && recorded.Revision.Exists() && c.Found > recorded.Revision.Number
}

// ChartResult is what an operation has done with a chart.
type ChartResult string

// The results.
const (
	ChartInstalled  ChartResult = "Installed"
	ChartUpgraded   ChartResult = "Upgraded"
	ChartUnchanged  ChartResult = "Unchanged"
	ChartRolledBack ChartResult = "RolledBack"
	ChartRemoved    ChartResult = "Removed"
	// ChartCompleted is a component without a chart whose steps are all done.
	ChartCompleted ChartResult = "Completed"
	// ChartPending is yet to have its turn, and ChartNotReached will not have it.
	ChartPending    ChartResult = "Pending"
	ChartNotReached ChartResult = "NotReached"
	ChartInProgress ChartResult = "InProgress"
	ChartFailed     ChartResult = "Failed"
	// ChartInterrupted was cut short by a cancel or by its owner's death.
	ChartInterrupted ChartResult = "Interrupted"
)

// Done reports whether the result is one that the operation was after.
func (r ChartResult) Done() bool {
	switch r {
	case ChartInstalled, ChartUpgraded, ChartUnchanged, ChartRolledBack, ChartRemoved, ChartCompleted:
		return true
	case ChartPending, ChartNotReached, ChartInProgress, ChartFailed, ChartInterrupted:
	}
	return false
}

// Hook is the Job or the Pod of a Helm hook.
type Hook struct {
	// Object has a name that ends in * if only the prefix of a generated name is known.
	Object Object `json:"object"`
	// On lists the hook's events, as its annotation does.
	On string `json:"on"`
}
