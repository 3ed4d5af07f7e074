package view

import (
	"strings"

	"github.com/decklog/decklog/cli/internal/view/console"
)

// Notes is what a chart has rendered of its NOTES.txt.
type Notes struct {
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
	Text      string `json:"text"`
}

// writeNotes writes the notes of some charts, each under its release's name.
func writeNotes(b *console.Buffer, notes []Notes) {
	for _, n := range notes {
		b.Verbatimf("\nNOTES of %s:\n%s", releaseName(n.Namespace, n.Release), rendered(n.Text))
	}
	if len(notes) > 0 {
		b.Linef("")
	}
}

// rendered readies a template's output for printing. Its file may have been saved on Windows.
func rendered(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }
