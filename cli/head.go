package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

func (a *app) headCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "head",
		Short: "Print the newest event's number and hash, to be kept elsewhere",
		Long: `Print LEDGER:SEQ:HASH for the newest event. Whoever keeps that line can later
show, with verify --head, that nothing up to that event was changed or cut.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			last, err := a.lastEvent()
			if err != nil {
				return err
			}
			return show(a, last, func(w io.Writer, last events.Mark) error { return view.Line(w, "%s", last) })
		},
	}
}
