package cmd

import (
	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/perform"
)

// Deploy returns `decklog deploy`.
func Deploy(a *app.App) *cobra.Command {
	var f flagset.Deploy
	cmd := &cobra.Command{
		Use:   "deploy SOURCE",
		Short: "Install or upgrade a package of charts that a zarf.yaml describes",
		Long: `Install or upgrade a package: several charts, manifests and actions that a zarf.yaml describes.
For a single Helm chart, use "decklog install".

SOURCE is a folder with a zarf.yaml, or that file. It can also be a package or a bundle that Zarf or UDS CLI
has built: an archive, the .part000 of a split archive, or an oci:// or https:// URL. On a cluster that "zarf
init" has set up, decklog pushes the package's images and git repositories. A zarf-config file and Zarf's
environment variables give defaults for the flags.

The command asks for your consent in two cases only: before a source's onCreate actions, which run even under
--dry-run, and before --prune runs commands that were read from the cluster. On a terminal it also asks for
the variables that have "prompt: true". With --yes it asks nothing.

Ctrl+C cancels the deploy and records how far it got. A second Ctrl+C exits at once, and leaves the cleanup to
the daemon.`,
		Example: `# Deploy the package in a folder
decklog deploy ./shop --set DOMAIN=shop.example

# Add one optional component, and leave another out
decklog deploy ./shop --components 'debug,-promotions'

# After an interrupted deploy, skip the actions that it has finished
decklog deploy ./shop --resume

# Deploy an archive that Zarf has built and signed
decklog deploy zarf-package-shop-amd64-1.0.0.tar.zst --key cosign.pub`,
		Args: needs("the package's folder, zarf.yaml, archive or URL"),
		RunE: func(_ *cobra.Command, args []string) error { return perform.Deploy(a, &f, args[0]) },
	}
	f.AddFlags(cmd.Flags(), &a.Yes)
	f.Apply.AddPlanFlag(cmd.Flags())
	help.GroupFlags(cmd, "Common flags", "set-variables", "values", "components", "namespace", "dry-run", "plan", "prune", "timeout",
		"message")
	groupDeployFlags(cmd)
	return cmd
}

// groupDeployFlags groups the flags that deploy and diff share, for their help.
func groupDeployFlags(cmd *cobra.Command) {
	help.ExplainGlobalFlag(cmd, "namespace", "put the package in this `namespace`, in place of the one that it names")
	help.GroupFlags(cmd, "Values and building", "set-values", "reset-values", "skip-values-schema-validation", "flavor", "create-set")
	help.GroupFlags(cmd, "Waiting and failing", "timeout", "min-ready", "grace", "on-failure", "resume", "retries", "retry-delay")
	help.GroupFlags(cmd, "Applying", "parallel", "force", "take-ownership", "force-conflicts", "delete-data", "history-max",
		"connected", "hide-notes", "hide-secret")
	help.GroupFlags(cmd, "Reading and pushing a package", "architecture", "shasum", "cache", "tmpdir", "features", "skip-version-check",
		"oci-concurrency", "plain-http", "insecure-skip-tls-verify")
	help.GroupFlags(cmd, "Verifying a signature", "key", "verify", "skip-signature-validation", "certificate-identity",
		"certificate-identity-regexp", "certificate-oidc-issuer", "certificate-oidc-issuer-regexp", "trusted-root", "insecure-ignore-tlog",
		"use-signed-timestamps")
	help.GroupFlags(cmd, "Bundles", "packages")
}
