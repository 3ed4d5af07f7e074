package cmd

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/staleness"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/query"
)

type listCommand struct {
	app   *app.App
	scope *choose.Scope
	check *staleness.Check
	all   bool
	image string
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

The answer comes from the team's history if there is one, and otherwise from this home's ledger. decklog warns
if the cluster shows that a package has changed since, and --refresh reads what is deployed.

With --image, the command lists where the matching images run now.`,
		Example: `decklog list

# Find where an image runs, in every cluster
decklog list --image '*/nginx:1.27*' --all-clusters

# See what was deployed a week ago
decklog list --at 7d`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	c.scope.AddFlags(cmd)
	c.check = staleness.New(c.scope, cmd.Flags())
	cmd.Flags().BoolVar(&c.all, "all", false, "also list removed packages")
	cmd.Flags().StringVar(&c.image, "image", "", "list the releases that run an image which this `glob` matches")
	cmd.MarkFlagsMutuallyExclusive("all", "image")
	help.GroupFlags(cmd, "Common flags", "refresh", "all", "image", "at", "all-clusters", "local", "fleet", "check-timeout")
	return cmd
}

func (c *listCommand) run(*cobra.Command, []string) (err error) {
	var images *query.ImageGlob
	if c.app.Flags.Changed("image") {
		if images, err = query.NewImageGlob(c.image); err != nil {
			return fmt.Errorf("--image: %w", err)
		}
	}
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
			summary := view.NewSummary(p).Named(c.scope.Clusters)
			summary.Stale = stale[p.Key]
			summaries = append(summaries, summary)
		}
	}
	if images != nil {
		running := []view.RunningImage{}
		for _, summary := range summaries {
			running = append(running, summary.RunningImages(images)...)
		}
		return app.Show(c.app, running, view.PrintRunningImages)
	}
	// Local packages stand beside a cluster's.
	mixed := slices.ContainsFunc(summaries, func(s view.Summary) bool { return s.ClusterName != summaries[0].ClusterName })
	return app.Show(c.app, summaries, func(w io.Writer, s []view.Summary) error {
		return view.PrintList(w, s, c.scope.SeveralClusters() || mixed)
	})
}
