package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
)

type rollbackCommand struct {
	*app
	change
	generation     int
	components     []string
	dryRun         bool
	forceConflicts bool
	push           spec.PushOptions
}

func newRollbackCommand(a *app) *cobra.Command {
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
	c.addFlags(cmd.Flags(), deployTimeout)
	c.historyMax.addFlag(cmd.Flags())
	c.inputs.addFlags(cmd.Flags())
	c.addMinReady(cmd.Flags())
	c.addDeleteData(cmd.Flags())
	cmd.Flags().IntVar(&c.generation, "to", 0, "the `generation` to return to (default the last that was seen healthy and differs)")
	cmd.Flags().StringSliceVar(&c.components, "components", nil, "return only these components, as comma-separated `globs`")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "say which generation it would return to and what would change, and change nothing")
	cmd.Flags().BoolVar(&c.forceConflicts, "force-conflicts", false, forceConflictsUsage)
	cmd.Flags().BoolVar(&c.push.PlainHTTP, "plain-http", false, "in an air gap, allow HTTP to a registry that does not speak HTTPS")
	cmd.Flags().BoolVar(&c.push.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "in an air gap, do not verify the certificates of the registry and the git server")
	return cmd
}

func (c *rollbackCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("to") && c.generation < 0 {
		return usagef("--to is %d, and generations start at 1, or at 0 for what the first deploy found", c.generation)
	} else if cmd.Flags().Changed("to") && c.generation == 0 {
		c.generation = operation.AsFound
	}
	// An empty variable in a script must not turn into "everything".
	if cmd.Flags().Changed("components") && len(c.components) == 0 {
		return usagef("--components is empty; leave it out to roll back the whole package")
	}
	if c.dryRun {
		return c.preview(args[0])
	}
	return c.changeExisting(c.app, args[0], "roll back", func(ctx context.Context, r *operation.Runner, req operation.Request) (operation.Result, error) {
		req.Policy.ForceConflicts = c.forceConflicts
		req.Push = c.push
		req.Returning = func(changes diff.Package) { c.progress.Prompt(view.Returning(changes)) }
		return r.RollbackComponents(ctx, req, c.generation, c.components)
	})
}

func (c *rollbackCommand) preview(name string) error {
	req, err := c.request()
	if err != nil {
		return err
	}
	req.Push = c.push
	_, runner, err := c.runner()
	if err != nil {
		return err
	}
	ctx := c.interrupts.once
	req.Site, req.Key, err = c.find(ctx, runner, name)
	if err != nil {
		return err
	}
	if err := checkHelmEnv(c.app, &req); err != nil {
		return err
	}
	changes, err := runner.PreviewRollback(ctx, req, c.generation, c.components)
	if err != nil {
		return err
	}
	return show(c.app, view.Diff{Package: changes, Changed: changes.Changed()}, func(w io.Writer, d view.Diff) error {
		return view.PrintRollback(w, d, c.log.InColour(c.stdout))
	})
}
