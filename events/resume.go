package events

// Resumable is what a later deploy of the same source needs to skip the actions that a deploy has finished.
// Nothing changes one once it is made.
type Resumable struct {
	// Key identifies the key of the digests, which neither an event nor the package secret holds.
	Key string `json:"key"`
	// Source is a digest of the source, its selected components, its variables and its values.
	Source  string           `json:"source"`
	Actions []FinishedAction `json:"actions,omitempty"`
	// Undone lists the releases that a failure policy has begun to take back since.
	Undone []Release `json:"undone,omitempty"`
}

// FinishedAction is an action of a deploy that has succeeded.
type FinishedAction struct {
	ID        string `json:"step"`
	Component string `json:"component"`
	// Inputs is a digest of what it may have read of the output of earlier actions.
	Inputs string `json:"inputs"`
}
