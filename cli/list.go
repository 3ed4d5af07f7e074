package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
)

func (a *app) listCommand() *cobra.Command {
	var q query
	var all bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the packages in the cluster, from the ledger",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			r, err := a.openRecord(q, nil)
			if err != nil {
				return a.answerUnknown(err)
			}
			packages, err := r.summaries(q.at.Time)
			if err != nil {
				return err
			}
			summaries := []view.Summary{}
			for _, p := range packages {
				if all || p.Live {
					summaries = append(summaries, view.NewSummary(p))
				}
			}
			return show(a, summaries, func(w io.Writer, s []view.Summary) error { return view.PrintList(w, s, q.severalClusters()) })
		},
	}
	q.addFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "include removed packages")
	return cmd
}
