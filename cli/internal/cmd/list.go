package cmd

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/staleness"
	"github.com/decklog/decklog/cli/internal/view"
)

type listCommand struct {
	app   *app.App
	scope *choose.Scope
	check *staleness.Check
	all   bool
}

// List returns `decklog list`.
func List(a *app.App) *cobra.Command {
	c := &listCommand{app: a, scope: &choose.Scope{App: a}}
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the packages in the cluster",
		Long: `List the packages in the current context's cluster, each with its phase and its number of
charts.

The answer comes from the ledger, so you get one even while the cluster is down. decklog warns if the cluster
shows that someone else has changed a package since. On a new machine the ledger is empty, so give --refresh
to read what is deployed.`,
		Example: `decklog list

# Include what was deployed from other machines
decklog list --refresh

# See what was deployed a week ago
decklog list --at 7d`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	c.scope.AddFlags(cmd)
	c.check = staleness.New(c.scope, cmd.Flags())
	cmd.Flags().BoolVar(&c.all, "all", false, "also list removed packages")
	help.GroupFlags(cmd, "Common flags", "refresh", "all", "at", "all-clusters", "fleet", "check-timeout")
	return cmd
}

func (c *listCommand) run(*cobra.Command, []string) error {
	r, err := c.scope.Reader(nil)
	if err != nil {
		return c.scope.AnswerUnknown(err)
	}
	packages, err := r.Summaries(c.app.Context(), c.scope.At.Time)
	if err != nil {
		return err
	}
	summaries := []view.Summary{}
	stale := c.check.Describe()
	for _, p := range packages {
		if c.all || p.Live {
			summary := view.NewSummary(p)
			summary.Stale = stale[p.Key]
			summaries = append(summaries, summary)
		}
	}
	// Local packages stand beside a cluster's.
	mixed := slices.ContainsFunc(summaries, func(s view.Summary) bool { return s.Cluster != summaries[0].Cluster })
	return app.Show(c.app, summaries, func(w io.Writer, s []view.Summary) error {
		return view.PrintList(w, s, c.scope.SeveralClusters() || mixed)
	})
}
