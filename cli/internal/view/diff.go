package view

import "github.com/decklog/decklog/daemon/diff"

// Diff is the answer of `decklog diff`.
type Diff struct {
	diff.Package
	Changed bool `json:"changed"`
}

// NewDiff reports on a comparison.
func NewDiff(found diff.Package) Diff { return Diff{Package: found, Changed: found.Changed()} }
