package events

// KeptData is an object that a release is done with, and that stays because deleting it would delete stored data.
type KeptData struct {
	Release Release `json:"release"`
	Object  Object  `json:"object"`
}

// HowToDeleteData ends the reason that a step gives for keeping stored data.
const HowToDeleteData = "--delete-data or remove deletes it"

// DataKept replaces the list of a release's [KeptData]. That list outlasts the release.
type DataKept struct {
	StepRef
	Objects []Object `json:"objects,omitempty"`
}

// Type implements [Payload].
func (DataKept) Type() Type { return TypeDataKept }
