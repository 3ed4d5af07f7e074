package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/operation"
)

type rollbackCommand struct {
	*app
	change
	generation     int
	forceConflicts bool
}

func newRollbackCommand(a *app) *cobra.Command {
	c := &rollbackCommand{app: a}
	cmd := &cobra.Command{
		Use:   "rollback PACKAGE",
		Short: "Return a whole package to an earlier good state",
		Long: `Return a package to a generation that ended Ready; "decklog status" lists those.
What was added since is removed, and each chart returns to the revision that it had.
The cluster keeps the last ten, so it works from any home. Generation 0 is the
releases as the package's first deploy found them.`,
		Example: "  decklog rollback shop --to 3",
		Args:    needs("the package's name"),
		RunE:    c.run,
	}
	c.addFlags(cmd.Flags(), deployTimeout)
	c.historyMax.addFlag(cmd.Flags())
	c.inputs.addFlags(cmd.Flags())
	c.addMinReady(cmd.Flags())
	c.addDeleteData(cmd.Flags())
	cmd.Flags().IntVar(&c.generation, "to", 0, "the `generation` to return to (default the last good one before the present)")
	cmd.Flags().BoolVar(&c.forceConflicts, "force-conflicts", false, forceConflictsUsage)
	return cmd
}

func (c *rollbackCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("to") && c.generation < 0 {
		return usagef("--to is %d, and generations start at 1, or at 0 for what the first deploy found", c.generation)
	} else if cmd.Flags().Changed("to") && c.generation == 0 {
		c.generation = operation.AsFound
	}
	return c.changeExisting(c.app, args[0], "roll back", func(ctx context.Context, r *operation.Runner, req operation.Request) (operation.Result, error) {
		req.Policy.ForceConflicts = c.forceConflicts
		req.Returning = func(changes diff.Package) { c.progress.Prompt(view.Returning(changes)) }
		return r.Rollback(ctx, req, c.generation)
	})
}
