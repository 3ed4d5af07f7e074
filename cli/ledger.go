package cli

import (
	"github.com/spf13/cobra"

	"github.com/decklog/decklog/events"
)

func (a *app) ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Verify, back up, restore and flush the ledger",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.verifyCommand(), a.headCommand(), a.backupCommand(), a.restoreCommand(), a.flushCommand())
	return cmd
}

// lastEvent refuses an empty ledger, which is more likely the wrong home than a record.
func (a *app) lastEvent() (events.Mark, error) {
	home, err := a.openHome()
	if err != nil {
		return events.Mark{}, err
	}
	last, err := home.Ledger.Last(a.interrupts.once)
	if err == nil && last.Head.Seq == 0 {
		err = usagef("the ledger in %s has no events; check --home and DECKLOG_HOME", home.Dir)
	}
	return last, err
}
