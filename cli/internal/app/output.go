package app

import (
	"io"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
)

// Show prints an answer as JSON or YAML if that was asked for, and otherwise with table.
func Show[T any](a *App, answer T, table func(io.Writer, T) error) error {
	var text console.Buffer
	if a.JSON() {
		a.Progress.BeforeResult(a.Stdout, &text)
		return a.Encode(answer)
	}
	if err := table(&text, answer); err != nil {
		return err
	}
	a.Progress.BeforeResult(a.Stdout, &text)
	return text.PrintTo(a.Stdout)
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

// WarnLater is like [App.Warn], but lets a changing command's heading come first.
func (a *App) WarnLater(warning string) { a.Progress.Defer("warning: " + warning) }

// InColour reports whether results are to be in colour.
func (a *App) InColour() bool { return a.Log.InColour(a.Stdout) }
