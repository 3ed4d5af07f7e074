package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
)

type removeCommand struct {
	*app
	change
	components, skip []string
	// packages and pull are for a bundle.
	packages []string
	pull     load.Options
}

func newRemoveCommand(a *app) *cobra.Command {
	c := &removeCommand{app: a}
	cmd := &cobra.Command{
		Use:   "remove PACKAGE",
		Short: "Remove a package, or some of its components",
		Long: `Remove a package by its finalizer steps, in reverse order of deployment. It works
from the record, so the package's source is not needed, and it covers failed charts.

Given the archive or the URL of a UDS bundle, it removes its packages, last first.

After a failure or a cancel, run it again to continue from the same step.`,
		Example: "  decklog remove shop --components debug --yes",
		Args:    needs("the package's name"),
		RunE:    c.run,
	}
	c.addFlags(cmd.Flags(), removalTimeout)
	c.inputs.addFlags(cmd.Flags())
	c.addParallel(cmd.Flags(), "each after those that have it in their x-needs")
	cmd.Flags().StringSliceVar(&c.components, "components", nil, "remove only these components, as comma-separated `globs`")
	cmd.Flags().StringSliceVar(&c.skip, "skip", nil, "waive this `step`, and record who did")
	cmd.Flags().StringSliceVarP(&c.packages, "packages", "p", nil, "remove only these `packages` of a bundle")
	cmd.Flags().StringVarP(&c.pull.Architecture, "architecture", "a", "", "the architecture of an oci:// bundle (default this machine's)")
	cmd.Flags().BoolVar(&c.pull.PlainHTTP, "plain-http", false, "allow HTTP to the registry of an oci:// bundle")
	cmd.Flags().BoolVar(&c.pull.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "accept any certificate from that registry")
	addConfirmShorthand(cmd.Flags(), &a.yes)
	return cmd
}

func (c *removeCommand) run(cmd *cobra.Command, args []string) error {
	c.inputs.configured = c.zarfConfig.removalValues
	if namesBundle(args[0]) {
		return c.removeBundle(args[0])
	} else if cmd.Flags().Changed("packages") {
		return usagef("--packages is for a bundle; give its archive or its URL")
	}
	// An empty variable in a script must not turn into "everything".
	if cmd.Flags().Changed("components") && len(c.components) == 0 {
		return usagef("--components is empty; leave it out to remove the whole package")
	}
	return c.changeExisting(c.app, args[0], "remove", func(ctx context.Context, r *operation.Runner, req operation.Request) (operation.Result, error) {
		return r.Remove(ctx, req, c.components, c.skip)
	})
}
