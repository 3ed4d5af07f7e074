package cmd

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/perform"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

type removeCommand struct {
	app              *app.App
	operation        flagset.Operation
	components, skip []string
	// packages and pull are for a bundle.
	packages []string
	pull     load.Options
}

// Remove returns `decklog remove`.
func Remove(a *app.App) *cobra.Command {
	c := &removeCommand{app: a}
	cmd := &cobra.Command{
		Use:   "remove PACKAGE",
		Short: "Remove a package, or some of its components",
		Long: `Uninstall a package's charts and run its onRemove actions, in the reverse order of deployment.
This also deletes the data that the charts have stored in volume claims.

The command works from the package's record, so it needs no source, and it does not matter who deployed the
package. It covers the charts that failed too. Given the archive or the URL of a UDS bundle, it removes the
bundle's packages, last first.

The command shows what it will do and asks first. Without a terminal it needs --yes. After a failure or a
cancel, run it again to continue from the same step.`,
		Example: `# Remove a package, or a release that "decklog install" made
decklog remove shop

# Remove one component, without being asked
decklog remove shop --components debug --yes

# Continue a removal past a step that keeps failing
decklog remove shop --skip web/before/1`,
		Args: needs("the package's name"),
		RunE: c.run,
	}
	c.operation.AddFlags(cmd.Flags(), flagset.RemovalTimeout)
	c.operation.Removal.AddFlags(cmd.Flags())
	c.operation.AddParallel(cmd.Flags(), "each after the components that have it in their x-needs (default one at a time)")
	cmd.Flags().StringSliceVar(&c.components, "components", nil, "remove only the components that these comma-separated `globs` match; '*,-db' is all but db")
	cmd.Flags().StringSliceVar(&c.skip, "skip", nil, "skip the `step` with this id, and record who did so (repeatable)")
	cmd.Flags().StringSliceVarP(&c.packages, "packages", "p", nil, "remove only these `packages` of a bundle")
	cmd.Flags().StringVarP(&c.pull.Architecture, "architecture", "a", "", "the `architecture` of an oci:// bundle (default this machine's)")
	cmd.Flags().BoolVar(&c.pull.PlainHTTP, "plain-http", false, "allow HTTP to the registry of an oci:// bundle")
	cmd.Flags().BoolVar(&c.pull.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "accept any certificate from the registry of an oci:// bundle")
	flagset.AddConfirmShorthand(cmd.Flags(), &a.Yes)
	help.GroupFlags(cmd, "Common flags", "components", "skip", "parallel", "message")
	help.GroupFlags(cmd, "Waiting", "timeout", "grace", "retries", "retry-delay")
	help.GroupFlags(cmd, "onRemove actions", "set-variables", "set-values", "as-recorded", "skip-version-check")
	help.GroupFlags(cmd, "Bundles", "packages", "architecture", "plain-http", "insecure-skip-tls-verify")
	return cmd
}

func (c *removeCommand) run(cmd *cobra.Command, args []string) error {
	c.operation.Removal.Configured = c.app.Zarf.RemovalValues
	if namesBundle(args[0]) {
		return perform.RemoveBundle(c.app, &c.operation, args[0], c.packages, c.pull)
	} else if cmd.Flags().Changed("packages") {
		return app.Usagef("--packages is for a bundle; give its archive or its URL")
	}
	// An empty variable in a script must not turn into "everything".
	if cmd.Flags().Changed("components") && len(c.components) == 0 {
		return app.Usagef("--components is empty; leave it out to remove the whole package")
	}
	req, err := c.operation.Request()
	if err != nil {
		return err
	}
	return perform.OnDeployed(c.app, req, events.Remove, args[0], func(ctx context.Context, r *operation.Runner, req operation.Request) (operation.Result, error) {
		return r.Remove(ctx, req, c.components, c.skip)
	})
}

// namesBundle reports whether an argument is a URL or an archive, and so no package's name.
func namesBundle(arg string) bool {
	info, err := os.Stat(arg)
	isFile := err == nil && !info.IsDir()
	isArchive := strings.HasSuffix(arg, ".tar.zst") || isFile && strings.Contains(arg, ".tar")
	return isArchive || strings.Contains(arg, "://")
}
