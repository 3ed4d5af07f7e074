package cmd

import (
	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/perform"
)

// Deploy returns `decklog deploy`.
func Deploy(a *app.App) *cobra.Command {
	var f flagset.Deploy
	cmd := &cobra.Command{
		Use:   "deploy SOURCE",
		Short: "Install or upgrade a package",
		Long: `Install or upgrade the package in SOURCE: a folder with a zarf.yaml, that file, or
what Zarf or UDS CLI has built, as an archive, its .part000, or an oci:// or https:// URL.
On a cluster that "zarf init" has set up, its images and git repositories are pushed.
A source's onCreate actions run first, even under --dry-run, once you have agreed to them.

ctrl+c cancels the deploy and records where it stood. A second ctrl+c leaves
the rest of that to the daemon.`,
		Example: "  decklog deploy ./shop --components 'debug,-promotions' --set-variables DOMAIN=shop.example",
		Args:    needs("the package's folder, zarf.yaml, archive or URL"),
		RunE:    func(_ *cobra.Command, args []string) error { return perform.Deploy(a, &f, args[0]) },
	}
	f.AddFlags(cmd.Flags(), &a.Yes)
	f.Apply.AddPlanFlag(cmd.Flags())
	return cmd
}
