package view

import (
	"io"
	"slices"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// Outcome is the result of a command that changes a package.
type Outcome struct {
	Package
	Succeeded bool `json:"succeeded"`
	// Kept says what a removal left in place, and why.
	Kept []string `json:"kept"`

	// superseded is the operation's own end, which the package no longer shows.
	superseded string
}

// NewOutcome sums up the operations of one command, of which there is at least one.
func NewOutcome(results []operation.Result) Outcome {
	o := Outcome{Package: NewPackage(results[len(results)-1].Package, true), Succeeded: true, Kept: []string{}}
	for _, result := range results {
		if result.Operation == nil {
			continue
		}
		end := result.Operation.End
		if o.Succeeded = o.Succeeded && end.Outcome == events.Succeeded; end.Reason == events.ReasonSuperseded && o.Reason != end.Reason {
			o.superseded = end.Message
		}
		for _, step := range result.Operation.Steps {
			o.Kept = append(o.Kept, step.Last.Kept...)
		}
	}
	slices.Sort(o.Kept)
	o.Kept = slices.Compact(o.Kept)
	return o
}

// Print prints the outcome for people.
func (o Outcome) Print(w io.Writer) error {
	var out page
	if o.superseded != "" {
		out.linef("The operation was superseded: %s.", o.superseded)
	}
	out.standing(o.Package)
	out.list("Kept:", o.Kept)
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
		out.list("Dropped from the package and still installed (`decklog deploy --prune` removes them):", dropped)
	}
	return out.printTo(w)
}

// Change is a line of a dry run.
type Change struct {
	Action    string `json:"action"`
	Component string `json:"component"`
	Chart     string `json:"chart"`
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
	Why       string `json:"why,omitempty"`
}

// NewChanges reports on a dry run.
func NewChanges(changes []operation.Change) []Change {
	all := []Change{}
	for _, c := range changes {
		all = append(all, Change{c.Action, c.Component, c.Chart, c.Release.Namespace, c.Release.Name, c.Why})
	}
	return all
}

// PrintChanges prints a dry run as a table.
func PrintChanges(w io.Writer, changes []Change) error {
	rows := [][]string{{"ACTION", "COMPONENT", "CHART", "RELEASE", "WHY"}}
	for _, c := range changes {
		rows = append(rows, []string{c.Action, c.Component, c.Chart, releaseName(c.Namespace, c.Release), c.Why})
	}
	var out page
	out.table(rows)
	return out.printTo(w)
}

// Finding is a line of a rebuild.
type Finding struct {
	Package  string             `json:"package"`
	Override string             `json:"namespaceOverride"`
	Secret   operation.Standing `json:"secret"`
	Detail   string             `json:"detail"`
	Repair   string             `json:"repair"`
}

// NewFinding reports on one package of a rebuild.
func NewFinding(f operation.Finding) Finding {
	return Finding{f.Key.Package, f.Key.Override, f.Standing, f.Detail, f.Repair}
}

// PrintFindings prints a rebuild as a table.
func PrintFindings(w io.Writer, findings []Finding) error {
	rows := [][]string{{"PACKAGE", "SECRET", "DETAIL", "REPAIR"}}
	for _, f := range findings {
		rows = append(rows, []string{Label(f.Package, f.Override), string(f.Secret), f.Detail, f.Repair})
	}
	var out page
	if len(findings) == 0 {
		out.linef("No packages.")
	} else {
		out.table(rows)
	}
	return out.printTo(w)
}
