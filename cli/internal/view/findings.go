package view

import (
	"io"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
)

// Finding is a line of a rebuild.
type Finding struct {
	Package  string                `json:"package"`
	Override string                `json:"namespaceOverride"`
	Secret   operation.SecretState `json:"secret"`
	Detail   string                `json:"detail"`
	Repair   string                `json:"repair"`
}

// NewFinding reports on one package of a rebuild.
func NewFinding(f operation.Finding) Finding {
	return Finding{f.Key.Package, f.Key.Override, f.State, f.Detail, f.Repair}
}

// PrintFindings prints a rebuild as a table.
func PrintFindings(w io.Writer, findings []Finding) error {
	rows := [][]string{{"PACKAGE", "SECRET", "DETAIL", "REPAIR"}}
	for _, f := range findings {
		rows = append(rows, []string{phrase.Label(f.Package, f.Override), string(f.Secret), f.Detail, f.Repair})
	}
	var out console.Buffer
	if len(findings) == 0 {
		out.Linef("No packages.")
	} else {
		out.Table(rows)
	}
	return out.PrintTo(w)
}
