package view

import (
	"io"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// DryRunEntry is a line of a dry run.
type DryRunEntry struct {
	Action    string `json:"action"`
	Component string `json:"component"`
	Chart     string `json:"chart"`
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
	Why       string `json:"why,omitempty"`
	// Step is that of an action which a resumed deploy skips, or runs again.
	Step string `json:"step,omitempty"`
	// Kept and DeletedData name the stored data that the release is done with.
	Kept        []string `json:"kept,omitempty"`
	DeletedData []string `json:"deletedData,omitempty"`
	// Manifest and Notes are what the chart renders, if that was asked for.
	Manifest string `json:"manifest,omitempty"`
	Notes    string `json:"notes,omitempty"`
}

// NewDryRun reports on a dry run.
func NewDryRun(changes []operation.Change, manifests bool, notes []Notes) []DryRunEntry {
	texts := map[events.Release]string{}
	for _, n := range notes {
		texts[events.Release{Namespace: n.Namespace, Name: n.Release}] = n.Text
	}
	all := []DryRunEntry{}
	for _, c := range changes {
		change := DryRunEntry{Action: c.Action, Component: c.Component, Chart: c.Chart, Namespace: c.Release.Namespace, Release: c.Release.Name, Why: c.Why, Step: c.Step}
		change.Kept, change.DeletedData = c.Kept, c.DeletedData
		if c.Push != nil {
			change.Why = phrase.Push(*c.Push)
		}
		if manifests {
			change.Manifest, change.Notes = c.Manifest, texts[c.Release]
		}
		all = append(all, change)
	}
	return all
}

// PrintDryRun prints a dry run as a table, and then what the charts render.
func PrintDryRun(w io.Writer, changes []DryRunEntry) error {
	rows := [][]string{{"ACTION", "COMPONENT", "CHART", "RELEASE", "WHY"}}
	var kept, deleted []string
	for _, c := range changes {
		kept, deleted = append(kept, c.Kept...), append(deleted, c.DeletedData...)
		rows = append(rows, []string{c.Action, c.Component, c.Chart, releaseName(c.Namespace, c.Release), c.Why})
	}
	var out console.Buffer
	out.Table(rows)
	out.List("Would be kept:", kept)
	out.List("DATA LOSS, as these would be deleted:", deleted)
	for _, c := range changes {
		if c.Manifest != "" {
			out.Verbatimf("\nRELEASE: %s\n%s", releaseName(c.Namespace, c.Release), rendered(c.Manifest))
		}
		if c.Notes != "" {
			out.Verbatimf("NOTES:\n%s", rendered(c.Notes))
		}
	}
	return out.PrintTo(w)
}
