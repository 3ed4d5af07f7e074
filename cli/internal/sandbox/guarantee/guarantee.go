// Package guarantee checks a home and a cluster against decklog's seven
// guarantees. It compares the ledger with the API server's audit log, so it
// does not rely on decklog's own account of what it did.
//
// [Gather] collects the evidence, and [Check], which is pure, judges it.
package guarantee

import "fmt"

// Guarantee is one of the seven, by its name in the manual.
type Guarantee string

// The guarantees.
const (
	WriteAhead            Guarantee = "Write-ahead"
	EveryOperationEnds    Guarantee = "Every operation ends"
	NothingIsForgotten    Guarantee = "Nothing is forgotten"
	RecoveryDoesNoHarm    Guarantee = "Recovery does no harm"
	ProjectionsDisposable Guarantee = "Projections are disposable"
	TamperEvident         Guarantee = "History is tamper-evident"
	NoSecrets             Guarantee = "Events hold no secrets"
)

// Violation is one way in which a guarantee was broken.
type Violation struct {
	Guarantee Guarantee
	Detail    string
}

func (v Violation) String() string { return string(v.Guarantee) + ": " + v.Detail }

// Check returns the violations that the evidence shows. No operation may be running: one that is counts as one
// that has not ended.
func Check(e *Evidence) []Violation {
	c := &checker{Evidence: e}
	c.checkChain()
	if len(c.violations) > 0 {
		return c.violations // the other checks rely on the events
	}
	c.readTimeline()
	c.checkWriteAhead()
	c.checkUnfinished()
	c.checkForgotten()
	c.checkRemovals()
	c.checkHarm()
	c.checkData()
	c.checkProjections()
	c.checkSecrets()
	return c.violations
}

type checker struct {
	*Evidence
	timeline
	violations []Violation
}

func (c *checker) report(g Guarantee, format string, args ...any) {
	c.violations = append(c.violations, Violation{g, fmt.Sprintf(format, args...)})
}
