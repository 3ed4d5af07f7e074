package cmd

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/events"
)

type backupCommand struct{ app *app.App }

func ledgerBackup(a *app.App) *cobra.Command {
	c := &backupCommand{a}
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a verified copy of the ledger, even while deploys run",
		Long: `Verify the ledger's events and copy them to FILE. This is safe while deploys are running. If
FILE exists, it is replaced only if it is an earlier backup of the same ledger.`,
		Example: `decklog ledger backup ledger-backup.db`,
		Args:    needs("the file to write"),
		RunE:    c.run,
	}
}

func (c *backupCommand) run(_ *cobra.Command, args []string) error {
	home, err := c.app.OpenHome()
	if err != nil {
		return err
	}
	last, err := audit.Backup(c.app.Context(), home, args[0])
	if err != nil {
		return err
	}
	return app.Show(c.app, last, func(w io.Writer, last events.Mark) error {
		return console.Line(w, "Wrote %s of ledger %s to %s.", phrase.Count(last.Head.Seq, "event"), last.Ledger, args[0])
	})
}
