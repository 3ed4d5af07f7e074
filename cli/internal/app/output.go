package app

import (
	"io"
	"strings"

	"github.com/decklog/decklog/cli/internal/view"
)

// Show prints an answer as JSON or YAML if that was asked for, and otherwise with table.
func Show[T any](a *App, answer T, table func(io.Writer, T) error) error {
	if a.JSON() {
		a.Progress.BeforeResult(a.Stdout, "")
		return a.Encode(answer)
	}
	var text strings.Builder
	if err := table(&text, answer); err != nil {
		return err
	}
	_, err := io.WriteString(a.Stdout, a.Progress.BeforeResult(a.Stdout, text.String()))
	return err
}

// Encode prints an answer as JSON, or the same fields as YAML.
func (a *App) Encode(answer any) error {
	if a.Output == "yaml" {
		return view.YAML(a.Stdout, answer)
	}
	return view.JSON(a.Stdout, answer)
}

// Warn shows a warning among the progress.
func (a *App) Warn(warning string) { a.Progress.Notice("warning: " + warning) }

// InColour reports whether results are to be in colour.
func (a *App) InColour() bool { return a.Log.InColour(a.Stdout) }
