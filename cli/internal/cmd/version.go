package cmd

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/view/console"
)

type versionCommand struct{ app *app.App }

// Version returns `decklog version`.
func Version(a *app.App) *cobra.Command {
	c := &versionCommand{a}
	return &cobra.Command{
		Use:   "version",
		Short: "Print decklog's version",
		Long:  `Print decklog's version, as "decklog --version" does.`,
		Example: `decklog version
decklog version -o json`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
}

type versionInfo struct {
	Version string `json:"version"`
}

func (c *versionCommand) run(*cobra.Command, []string) error {
	return app.Show(c.app, versionInfo{c.app.Version}, func(w io.Writer, info versionInfo) error {
		return console.Line(w, "decklog version %s", info.Version)
	})
}
