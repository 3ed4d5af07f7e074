package view

import (
	"io"
	"slices"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// Outcome is the result of a command that changes a package.
type Outcome struct {
	Package
	Succeeded bool `json:"succeeded"`
	// Kept says what stays in the cluster that the package is done with, and why.
	Kept []string `json:"kept"`
	// Notes are those of the charts that a successful deploy applied, or found unchanged.
	Notes []Notes `json:"notes,omitempty"`
	// Next follows the package's manual steps in the text of a failure.
	Next []string `json:"-"`

	// superseded says why the operation was superseded, if the package's state no longer does.
	superseded string
	tally      tally
}

// NewOutcome sums up the operations of one command, of which there is at least one.
func NewOutcome(results []operation.Result) Outcome {
	o := Outcome{Package: NewPackage(results[len(results)-1].Package, true), Succeeded: true, Kept: []string{}, tally: newTally(results)}
	for _, result := range results {
		if result.Operation == nil {
			continue
		}
		end := result.Operation.End
		o.Succeeded = o.Succeeded && end.Outcome == events.Succeeded
		if end.Reason == events.ReasonSuperseded && o.Reason != end.Reason {
			o.superseded = end.Message
		}
		o.Kept = append(o.Kept, result.Operation.Kept()...)
	}
	slices.Sort(o.Kept)
	o.Kept = slices.Compact(o.Kept)
	return o
}

// PrintOutcome prints an outcome as text.
func PrintOutcome(w io.Writer, o Outcome) error {
	var out console.Buffer
	// The notes of an unchanged chart were shown when it last changed.
	writeNotes(&out, slices.DeleteFunc(slices.Clone(o.Notes), func(n Notes) bool {
		return o.tally[events.Release{Namespace: n.Namespace, Name: n.Release}] == chartUnchanged
	}))
	if o.superseded != "" {
		out.Linef("The operation was superseded: %s.", o.superseded)
	}
	writePhase(&out, o.Package)
	if o.NotPushed != nil && o.Operation != nil && o.Operation.Kind == events.Deploy {
		out.Linef("Not pushed: %s.", o.NotPushed)
	}
	out.List("Kept:", o.Kept)
	var dropped []string
	for _, c := range o.Components {
		if c.Dropped && len(c.Charts) == 0 {
			dropped = append(dropped, "component "+c.Name)
		}
		for _, chart := range c.Charts {
			if chart.Dropped {
				dropped = append(dropped, "release "+releaseName(chart.Namespace, chart.Release))
			}
		}
	}
	if o.Succeeded {
		out.List("Dropped from the package and still installed (`decklog deploy --prune` removes them):", dropped)
	}
	if count := o.tally.String(); count != "" {
		out.Linef("%s", count)
	}
	out.Instructions("What to do:", slices.Concat(o.Manual, o.Next))
	return out.PrintTo(w)
}
