package cmd

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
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
		Short: "Return a package to an earlier state that was healthy",
		Long: `Return a package to the last state that was seen healthy and differs from what runs now. Each
chart goes back to the revision that it had, and whatever was added since is removed.

Each deploy and each rollback makes a numbered generation. --to takes any generation that ended Ready, and
"decklog status" lists those. The cluster keeps ten of them, so a rollback works from any machine.

The command shows what it will do and asks first. Without a terminal it needs --yes.

--dry-run exits 2 if the rollback would be refused, and 1 if one of its writes would fail. With -o json it
prints a diff.`,
		Example: `# See where a rollback would go, and then do it
decklog rollback shop --dry-run
decklog rollback shop

# Return one component to generation 3
decklog rollback shop --to 3 --components web

# In a script, undo the deploy only if it failed
decklog rollback shop --if-failed --yes`,
		Args: needs("the package's name"),
		RunE: c.run,
	}
	c.operation.AddFlags(cmd.Flags(), flagset.DeployTimeout)
	c.operation.AddHistoryMax(cmd.Flags())
	c.operation.Removal.AddFlags(cmd.Flags())
	c.operation.AddMinReady(cmd.Flags())
	c.operation.AddDeleteData(cmd.Flags())
	cmd.Flags().IntVar(&c.generation, "to", 0, "the `generation` to return to; 0 is what the first deploy found (default the last that was seen healthy and differs from what runs)")
	cmd.Flags().StringSliceVar(&c.components, "components", nil, "roll back only the components that these comma-separated `globs` match")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "name the generation and show what would change, but change nothing")
	cmd.Flags().BoolVar(&c.ifFailed, "if-failed", false, "do nothing, and exit 0, unless the package is Failed once other operations on it have ended")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "if-failed")
	cmd.Flags().BoolVar(&c.forceConflicts, "force-conflicts", false, flagset.ForceConflictsUsage)
	cmd.Flags().BoolVar(&c.push.PlainHTTP, "plain-http", false, "in an air gap, reach the registry over HTTP to put tags back")
	cmd.Flags().BoolVar(&c.push.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "in an air gap, accept any certificate from the registry and the git server")
	help.GroupFlags(cmd, "Common flags", "to", "components", "dry-run", "if-failed", "message")
	help.GroupFlags(cmd, "Waiting", "timeout", "min-ready", "grace", "retries", "retry-delay")
	help.GroupFlags(cmd, "Applying", "force-conflicts", "delete-data", "history-max", "plain-http", "insecure-skip-tls-verify")
	help.GroupFlags(cmd, "onRemove actions", "set-variables", "set-values", "as-recorded", "skip-version-check")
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
