package cmd

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/view"
)

type statsCommand struct {
	app          *app.App
	scope        *choose.Scope
	since, until flagvalue.Time
}

// Stats returns `decklog stats`.
func Stats(a *app.App) *cobra.Command {
	c := &statsCommand{app: a, scope: &choose.Scope{App: a, Report: true, StateOnly: true}}
	cmd := &cobra.Command{
		Use:   "stats [PACKAGE]",
		Short: "Show how often deploys fail, and how long deploys and recoveries take",
		Long: `Show figures for each package and cluster, over the whole history unless --since limits it.

DEPLOYS counts the deploys that changed something or failed, and FAILED those that failed or were
interrupted. MEDIAN and P95 are of the time that the successful ones took. RECOVERY is the median time from
the start of a failed deploy until a deploy, a rollback or the failure policy had put the package right.`,
		Example: `decklog stats --since 90d

# Get one package's figures for a quarter, in every cluster
decklog stats shop --since 2026-10-01 --all-clusters -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	flags := cmd.Flags()
	c.scope.AddSourceFlags(flags)
	flags.Var(&c.since, "since", "only deploys from this time on: "+flagvalue.TimeForms)
	flags.Var(&c.until, "until", "only deploys up to this time")
	help.GroupFlags(cmd, "Common flags", "since", "until")
	help.GroupFlags(cmd, "Sources", "all-clusters", "local", "fleet")
	return cmd
}

func (c *statsCommand) run(_ *cobra.Command, args []string) error {
	if !c.until.IsZero() && c.until.Before(c.since.Time) {
		return app.Usagef("--until is before --since, which leaves no time between them")
	}
	r, err := c.scope.Reader(args)
	switch {
	case err != nil && len(args) > 0:
		return err // the package is unknown too
	case err != nil:
		return c.scope.AnswerUnknown(err)
	}
	ctx := c.app.Context()
	figures, err := r.Stats(ctx, c.since.Time, c.until.Time)
	if err == nil && len(figures) == 0 && len(args) > 0 {
		err = choose.RequireKnown(ctx, r, args[0])
	}
	if err != nil {
		return err
	}
	all := []view.Stats{}
	for _, s := range figures {
		all = append(all, view.NewStats(s, c.scope.Clusters.Name(s.Key.Cluster)))
	}
	slices.SortStableFunc(all, func(a, b view.Stats) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Override, b.Override), cmp.Compare(a.ClusterName, b.ClusterName))
	})
	return app.Show(c.app, all, view.PrintStats)
}
