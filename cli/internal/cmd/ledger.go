package cmd

import (
	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/help"
)

// Ledger returns `decklog ledger`.
func Ledger(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Verify, back up, restore and flush the ledger",
		Long: `Look after the ledger, the file in which decklog records every step. The ledger is in the folder
that --home names. Its mirror is a copy of its events in NATS JetStream.`,
		Example: `decklog ledger verify
decklog ledger backup ledger-backup.db`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	help.AddCommands(cmd, "Commands", ledgerVerify(a), ledgerHead(a), ledgerBackup(a), ledgerRestore(a), ledgerFlush(a))
	return cmd
}
