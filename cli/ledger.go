package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func (a *app) ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Look after the ledger",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "verify",
		Short: "Check that no event was changed, dropped or reordered",
		Long: `Check the hash chain, and then the index and the state against a fresh fold of
the events. It exits 4 and names the first bad event if there is one.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.verify() },
	})
	return cmd
}

type verification struct {
	Ledger string      `json:"ledger"`
	Head   events.Head `json:"head"`
}

func (a *app) verify() error {
	home, err := a.openHome()
	if err != nil {
		return explainDamage(err)
	}
	head, err := home.Ledger.Verify(a.interrupts.once)
	if err != nil {
		return explainDamage(err)
	}
	return show(a, verification{home.Ledger.ID(), head}, func(w io.Writer, v verification) error {
		if v.Head.Seq == 0 {
			_, err := fmt.Fprintf(w, "Ledger %s is intact, and has no events yet.\n", v.Ledger)
			return err
		}
		_, err := fmt.Fprintf(w, "Ledger %s is intact: %d events, the last with hash %s.\n", v.Ledger, v.Head.Seq, v.Head.Hash)
		return err
	})
}

func explainDamage(err error) error {
	switch {
	case errors.Is(err, ledger.ErrDerived):
		return fmt.Errorf("%w\n`decklog rebuild` derives the rest from them again", err)
	case errors.Is(err, ledger.ErrDamaged):
		return fmt.Errorf("%w\nKeep the file as evidence and move it aside; `decklog list --refresh` then starts a new ledger from the cluster", err)
	}
	return err
}
