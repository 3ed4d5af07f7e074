package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

type recoverCommand struct {
	app     *app.App
	scope   *choose.Scope
	abandon bool
	release string
}

// Recover returns `decklog recover`.
func Recover(a *app.App) *cobra.Command {
	c := &recoverCommand{app: a, scope: &choose.Scope{App: a, Quiet: true}}
	cmd := &cobra.Command{
		Use:   "recover [PACKAGE]",
		Short: "Clean up after an operation whose process has died",
		Long: `End the operations that a killed or crashed decklog has left unfinished, in every cluster that
the ledger knows. The daemon normally does this for you; this command does it once, in the foreground.

The command uses your credentials if they lead to the operation's cluster, and otherwise the kubeconfig that
the ledger names. An operation that was started with --kube-* flags is finished with the same settings, unless
you give other --kube-* flags, --kubeconfig or --context.

If you name a PACKAGE that has nothing unfinished in this ledger, the command closes the operation that
another machine has abandoned in the current cluster. It first waits for that machine's Lease to run out. It then
carries out the failure policy of a deploy, or goes on with a removal, which deletes stored data as that removal
would have. It runs no command that comes from the cluster, and prints what it has left undone.

--release is for a release that Helm or another tool has left pending. decklog shows the revision and, once
you confirm that the tool is no longer running, marks the revision failed.`,
		Example: `# Clean up after every operation in this ledger whose process died
decklog recover

# Clean up after a CI runner that vanished during a deploy
decklog recover shop

# Free a release that Helm has left in pending-upgrade
decklog recover --release shop/web`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.abandon, "abandon", false, "give up on the package's unfinished operation, and close it without contacting the cluster")
	cmd.Flags().StringVar(&c.release, "release", "", "mark as failed the stuck revision of the Helm release `NAMESPACE/NAME`")
	cmd.MarkFlagsMutuallyExclusive("abandon", "release")
	help.GroupFlags(cmd, "Common flags", "release", "abandon")
	return cmd
}

func (c *recoverCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("release") {
		return c.rescue(args)
	}
	if c.abandon && len(args) == 0 {
		return app.Usagef("--abandon needs the name of the package to give up on")
	}
	ctx, runner, err := c.app.Runner()
	if err != nil {
		return err
	}
	defer load.RemoveLeftovers("") // a deploy may have died before its operation began
	c.app.SignAtExit()             // an owner may have died between an operation's end and the signature

	if err := c.announce(c.app.Context(), args); err != nil {
		return err
	}

	var recovered operation.Recovered
	switch {
	case c.abandon:
		recovered, err = c.abandonNamed(ctx, runner, args)
	case len(args) > 0:
		recovered, err = runner.RecoverAll(ctx, choose.Filter(c.app, args), c.app.Access, choose.Locator(c.app, runner, phrase.Recovery, args[0]))
	default:
		recovered, err = runner.RecoverAll(ctx, choose.Filter(c.app, args), c.app.Access, nil)
	}
	if err != nil {
		return err
	}
	packages := []view.Package{}
	for _, p := range recovered.Packages {
		packages = append(packages, c.scope.Describe(p))
	}
	return errors.Join(recovered.Failures, app.Show(c.app, packages, view.PrintPhases))
}

// announce names each package that has unfinished work in this home, and its cluster.
func (c *recoverCommand) announce(ctx context.Context, args []string) error {
	keys, err := query.Unfinished(ctx, c.app.Home, choose.Filter(c.app, args))
	for _, key := range keys {
		p, err := c.app.Home.Package(ctx, key)
		if err != nil {
			return err
		}
		c.app.Progress.Heading(phrase.Key(key), phrase.Recovery, p.Target)
	}
	return err
}

// abandonNamed closes the unfinished operation of the package that args names.
func (c *recoverCommand) abandonNamed(ctx context.Context, runner *operation.Runner, args []string) (operation.Recovered, error) {
	filter := choose.Filter(c.app, args)
	keys, err := query.Unfinished(c.app.Context(), c.app.Home, filter)
	if err != nil {
		return operation.Recovered{}, err
	}
	if len(keys) == 0 {
		c.app.Progress.Notice("Nothing is unfinished in this home.")
		return operation.Recovered{Failures: choose.RequireKnown(c.app.Context(), query.FromHome(c.app.Home, filter), args[0])}, nil
	}
	key := keys[0]
	if len(keys) > 1 {
		if key, err = c.chooseToAbandon(args, keys); err != nil {
			return operation.Recovered{}, err
		}
	}
	result, err := runner.Abandon(ctx, key)
	if errors.Is(err, operation.ErrOwned) {
		err = fmt.Errorf("%w; stop it with `decklog cancel`", err)
	}
	if err != nil {
		return operation.Recovered{Failures: fmt.Errorf("%s: %w", phrase.Key(key), err)}, nil
	}
	return operation.Recovered{Packages: []*projector.Package{result.Package}}, nil
}

// chooseToAbandon picks one of several packages that have a name, and prefers the current context's cluster.
func (c *recoverCommand) chooseToAbandon(args []string, keys []events.Key) (events.Key, error) {
	filter, err := c.scope.HomeFilter(args)
	if err == nil && slices.ContainsFunc(keys, filter.Matches) {
		keys = slices.DeleteFunc(keys, func(key events.Key) bool { return !filter.Matches(key) })
	}
	return choose.Key(args[0], keys, c.app.Helm)
}

// rescue marks the pending revision of the release that --release names as failed.
func (c *recoverCommand) rescue(args []string) error {
	var name events.Release
	name.Namespace, name.Name, _ = strings.Cut(c.release, "/")
	switch {
	case len(args) > 0:
		return app.Usagef("recover takes a package or --release, not both")
	case len(validation.IsDNS1123Label(name.Namespace))+len(validation.IsDNS1123Subdomain(name.Name)) > 0:
		return app.Usagef("--release is %q; give NAMESPACE/NAME, as `helm list --all-namespaces --pending` shows them", c.release)
	}
	ctx, runner, err := c.app.Runner()
	if err != nil {
		return err
	}
	site, err := runner.Reach(ctx, c.app.Access)
	if err != nil {
		return err
	}
	result, err := runner.Rescue(ctx, site, name, func(found operation.Rescue) error {
		c.app.Progress.Prompt(view.StuckRevision(found, site.Target, time.Now()))
		switch {
		case c.app.Yes:
			return nil
		case !app.Interactive():
			return app.Usagef("there is no terminal to ask on; pass --yes if that tool is gone")
		}
		return c.app.Agree("Is it gone, so that the revision may be marked failed?")
	})
	if err != nil {
		return err
	}
	if result.Marked {
		c.app.EnsureDaemon() // it mirrors the new events
	}
	return app.Show(c.app, view.NewRescue(result), view.PrintRescue)
}
