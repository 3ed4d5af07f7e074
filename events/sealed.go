package events

import "slices"

// Mask stands where a secret was taken out of a text.
const Mask = "[redacted]"

// Concealment is what a part of a [Definition] says of its own secrets. The parts are the
// package's text and each component's, since a dropped component outlasts its definition.
//
// In an event, a part that has secrets or values for a removal is masked and has Sealed. Once
// it is unsealed, and in the package secret, it is whole and has Secrets.
type Concealment struct {
	// Secrets lists the secrets in the text, so that a home which did not deploy it masks them too.
	Secrets []string `json:"secrets,omitempty"`
	// Sealed is the JSON of the whole part, encrypted with a key that is not in the ledger.
	// A component's has a null spec if nothing in that is masked.
	Sealed string `json:"sealed,omitempty"`
}

// IsSealed reports whether some part of the definition is not whole.
func (d Definition) IsSealed() bool {
	return d.Sealed != "" || slices.ContainsFunc(d.Components, func(c ComponentDefinition) bool { return c.Sealed != "" })
}
