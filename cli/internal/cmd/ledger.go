package cmd

import (
	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
)

// Ledger returns `decklog ledger`.
func Ledger(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Verify, back up, restore and flush the ledger",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(ledgerVerify(a), ledgerHead(a), ledgerBackup(a), ledgerRestore(a), ledgerFlush(a))
	return cmd
}
