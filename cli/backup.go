package cli

import (
	"errors"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a verified copy of the ledger, even while deploys run",
		Long:  "Verify the events and copy them to FILE. An existing FILE is replaced only if it is an earlier backup of this ledger.",
		Args:  needs("the file to write"),
		RunE:  func(_ *cobra.Command, args []string) error { return a.backup(args[0]) },
	}
}

func (a *app) backup(file string) error {
	home, err := a.openHome()
	if err != nil {
		return err
	}
	last, err := home.Ledger.Backup(a.interrupts.once, file)
	switch {
	case errors.Is(err, ledger.ErrOccupied):
		return usagef("%w; choose another name", err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return usagef("cannot write %s: %w", file, errors.Unwrap(err))
	case err != nil:
		return err
	}
	return show(a, last, func(w io.Writer, last events.Mark) error {
		return view.Line(w, "Wrote %s of ledger %s to %s.", view.Count(last.Head.Seq, "event"), last.Ledger, file)
	})
}
