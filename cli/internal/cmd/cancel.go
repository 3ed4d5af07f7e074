package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/projector"
)

type cancelCommand struct {
	app   *app.App
	scope *choose.Scope
}

// Cancel returns `decklog cancel`.
func Cancel(a *app.App) *cobra.Command {
	c := &cancelCommand{app: a, scope: &choose.Scope{App: a, Quiet: true}}
	cmd := &cobra.Command{
		Use:   "cancel PACKAGE",
		Short: "Stop the operation that is running on a package",
		Long: `Stop the deploy, rollback or removal that is running on a package, as Ctrl+C in its terminal
would, and wait until it has ended.

The operation may be running on another machine, in which case the request reaches it through the cluster. If
that machine is gone, this command closes the operation in its place.

If --lock-timeout passes first, the command exits 3. The request to cancel still stands.`,
		Example: `decklog cancel shop

# Wait at most a minute for the operation to end
decklog cancel shop --lock-timeout 1m`,
		Args: needs("the package's name"),
		RunE: c.run,
	}
	help.ExplainGlobalFlag(cmd, "lock-timeout", "how long to wait for the operation to end (default no limit)")
	help.GroupFlags(cmd, "Common flags", "lock-timeout")
	return cmd
}

func (c *cancelCommand) run(_ *cobra.Command, args []string) error {
	ctx, runner, err := c.app.Runner()
	if err != nil {
		return err
	}
	target := operation.CancelTarget{Access: &c.app.Access, Locate: choose.Locator(c.app, runner, phrase.Cancel, args[0])}
	if p, err := c.known(args); err == nil {
		target.Known = &p.Key
		c.app.Progress.Heading(phrase.Key(p.Key), phrase.Cancel, p.Target)
	} else if !errors.Is(err, operation.ErrInput) {
		return err
	}
	key, id, err := runner.CancelAnywhere(ctx, target)
	if err != nil {
		return err
	}
	if id == "" {
		c.app.Progress.Notice(phrase.Key(key) + ": no operation is under way, so there is nothing to cancel")
	}
	p, err := c.app.Home.Package(c.app.Context(), key)
	if err != nil {
		return err
	}
	return app.Show(c.app, c.scope.Describe(p), view.PrintPhase)
}

// known returns the package that a name means in this home.
func (c *cancelCommand) known(args []string) (*projector.Package, error) {
	packages, err := c.scope.Packages(args)
	if err != nil {
		return nil, err
	}
	return choose.Package(args[0], packages, c.app.Helm)
}
