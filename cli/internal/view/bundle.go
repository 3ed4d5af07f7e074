package view

import (
	"cmp"
	"io"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// Bundle is the answer of a command that was given a bundle.
type Bundle struct {
	events.Bundle
	// Succeeded is false if a package has failed, or was not reached.
	Succeeded bool     `json:"succeeded"`
	Packages  []Member `json:"packages"`
}

// Member is what became of a package in a [Bundle]. One of the fields after its name is set.
type Member struct {
	Name     string `json:"name"`
	Override string `json:"namespaceOverride,omitempty"`

	// Skipped says why nothing was done.
	Skipped string `json:"skipped,omitempty"`
	// Error says why it has no result.
	Error   string        `json:"error,omitempty"`
	Outcome *Outcome      `json:"outcome,omitempty"`
	Diff    *Diff         `json:"diff,omitempty"`
	DryRun  []DryRunEntry `json:"dryRun,omitzero"`
}

// PrintBundle prints each package's answer in turn. printDiff is for those that are diffs.
func PrintBundle(w io.Writer, b Bundle, printDiff func(io.Writer, Diff) error) (err error) {
	for _, m := range b.Packages {
		if err == nil {
			err = m.print(w, printDiff)
		}
	}
	return err
}

func (m Member) print(w io.Writer, printDiff func(io.Writer, Diff) error) error {
	name := phrase.Label(m.Name, m.Override)
	switch {
	case m.Skipped != "":
		return console.Line(w, "%s is skipped: %s.", name, m.Skipped)
	case m.Outcome != nil:
		return PrintOutcome(w, *m.Outcome)
	case m.Error != "":
		return console.Line(w, "%s has stopped the bundle.", name)
	}
	if err := console.Line(w, "Package %s:\n", name); err != nil {
		return err
	}
	if m.Diff != nil {
		return cmp.Or(printDiff(w, *m.Diff), console.Line(w, ""))
	}
	return cmp.Or(PrintDryRun(w, m.DryRun), console.Line(w, ""))
}
