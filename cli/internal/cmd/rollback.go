package cmd

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/perform"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/diffview"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

type rollbackCommand struct {
	app            *app.App
	operation      flagset.Operation
	generation     int
	components     []string
	dryRun         bool
	ifFailed       bool
	forceConflicts bool
	push           spec.PushOptions
}

// Rollback returns `decklog rollback`.
func Rollback(a *app.App) *cobra.Command {
	c := &rollbackCommand{app: a}
	cmd := &cobra.Command{
		Use:   "rollback PACKAGE",
		Short: "Return a package to an earlier good state",
		Long: `Return a package to the last state that was seen healthy and differs from what runs,
or with --to to any generation that ended Ready; "decklog status" lists those.
What was added since is removed, and each chart returns to the revision that it had.
The cluster keeps ten, so it works from any home. Generation 0 is the releases as
the package's first deploy found them.`,
		Example: "  decklog rollback shop --dry-run\n  decklog rollback shop --to 3 --components web",
		Args:    needs("the package's name"),
		RunE:    c.run,
	}
	c.operation.AddFlags(cmd.Flags(), flagset.DeployTimeout)
	c.operation.AddHistoryMax(cmd.Flags())
	c.operation.Removal.AddFlags(cmd.Flags())
	c.operation.AddMinReady(cmd.Flags())
	c.operation.AddDeleteData(cmd.Flags())
	cmd.Flags().IntVar(&c.generation, "to", 0, "the `generation` to return to (default the last that was seen healthy and differs)")
	cmd.Flags().StringSliceVar(&c.components, "components", nil, "return only these components, as comma-separated `globs`")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "say which generation it would return to and what would change, and change nothing")
	cmd.Flags().BoolVar(&c.ifFailed, "if-failed", false, "do nothing unless the package is Failed once other operations on it have ended")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "if-failed")
	cmd.Flags().BoolVar(&c.forceConflicts, "force-conflicts", false, flagset.ForceConflictsUsage)
	cmd.Flags().BoolVar(&c.push.PlainHTTP, "plain-http", false, "in an air gap, reach the registry over HTTP")
	cmd.Flags().BoolVar(&c.push.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "in an air gap, do not verify the certificates of the registry and the git server")
	return cmd
}

func (c *rollbackCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("to") && c.generation < 0 {
		return app.Usagef("--to is %d, and generations start at 1, or at 0 for what the first deploy found", c.generation)
	} else if cmd.Flags().Changed("to") && c.generation == 0 {
		c.generation = operation.AsFound
	}
	// An empty variable in a script must not turn into "everything".
	if cmd.Flags().Changed("components") && len(c.components) == 0 {
		return app.Usagef("--components is empty; leave it out to roll back the whole package")
	}
	req, err := c.operation.Request()
	if err != nil {
		return err
	}
	req.Push = c.push
	req.IfFailed = c.ifFailed
	if c.dryRun {
		return c.preview(req, args[0])
	}
	return perform.OnDeployed(c.app, req, events.Rollback, args[0], func(ctx context.Context, r *operation.Runner, req operation.Request) (operation.Result, error) {
		req.Policy.ForceConflicts = c.forceConflicts
		req.Returning = func(changes diff.Package) { c.app.Progress.Prompt(diffview.Returning(changes)) }
		return r.RollbackComponents(ctx, req, c.generation, c.components)
	})
}

func (c *rollbackCommand) preview(req operation.Request, name string) error {
	runner, err := c.app.Reader()
	if err != nil {
		return err
	}
	ctx := c.app.Context()
	req.Site, req.Key, err = choose.Find(ctx, c.app, runner, name)
	if err != nil {
		return err
	}
	if err := perform.CheckHelmEnv(c.app, &req); err != nil {
		return err
	}
	req.Policy.ForceConflicts = c.forceConflicts
	changes, err := runner.PreviewRollback(ctx, req, c.generation, c.components)
	if err != nil {
		return err
	}
	err = app.Show(c.app, view.NewDiff(changes), func(w io.Writer, d view.Diff) error {
		return diffview.PrintRollback(w, d, c.app.InColour())
	})
	if err == nil && slices.ContainsFunc(changes.Releases, func(r diff.Release) bool { return r.Failure != "" }) {
		return app.ErrReported
	}
	return err
}
