package cmd

import (
	"cmp"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/perform"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
)

// Install returns `decklog install`.
func Install(a *app.App) *cobra.Command {
	var f flagset.Install
	cmd := &cobra.Command{
		Use:   "install RELEASE CHART",
		Short: "Install or upgrade one chart, as `helm upgrade --install` does",
		Long: `Install or upgrade one chart as a package named RELEASE. CHART is a folder, a .tgz,
a URL, an oci:// reference, repo/name, or a name in the repository that --repo gives.

The objects are those that Helm would make, and a release that Helm installed is
taken over. -n is the release's namespace, and defaults to HELM_NAMESPACE or
the context's. HELM_MAX_HISTORY and the HELM_KUBE* variables count too.`,
		Example:     "  decklog install web ./chart -n shop --create-namespace -f prod.yaml --wait",
		Args:        needs("the release's name", "the chart"),
		Annotations: map[string]string{app.FormatsKey: flagset.Markdown},
		RunE: func(_ *cobra.Command, args []string) error {
			if err := f.Apply.Diff.Check(a.Output); err != nil {
				return err
			}
			err := install(a, &f, args[0], args[1])
			if f.Apply.Diff.On {
				return app.AsUsageError(err)
			}
			return err
		},
	}
	f.AddFlags(cmd)
	flags := cmd.Flags()
	a.Rate.AddFlags(flags)
	// This is accepted so that an existing Helm command line works unchanged.
	flags.BoolP("install", "i", true, "has no effect")
	flags.Lookup("install").Hidden = true
	cmd.SetFlagErrorFunc(compat.HelmFlags.Explain)
	return cmd
}

func install(a *app.App, f *flagset.Install, release, chart string) error {
	req, err := f.Request()
	if err != nil {
		return err
	}
	if err := compat.ApplyHelmPolicy(&req.Policy); err != nil {
		return err
	}
	if err := a.FollowHelm(compat.ReadHelmEnv(a.Flags, a.Access)); err != nil {
		return err
	}
	opts := f.ChartOptions()
	opts.Tool = a.Tool()
	opts.Warn = a.WarnLater
	if opts.Namespace, err = releaseNamespace(a); err != nil {
		return err
	}
	pkg, err := load.Chart(a.Context(), release, chart, opts)
	if err != nil {
		return operation.Refuse(err)
	}
	defer pkg.Close()
	return perform.Apply(a, &f.Apply, req, pkg)
}

// releaseNamespace returns the namespace of -n, or else of HELM_NAMESPACE, or else of the context.
func releaseNamespace(a *app.App) (string, error) {
	if name := a.Helm.Namespace; name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return "", app.Usagef("HELM_NAMESPACE %q is not a namespace's name", name)
	}
	if name := cmp.Or(a.Namespace, a.Helm.Namespace); name != "" {
		return name, nil
	}
	c, err := cluster.Locate(a.Access)
	if err != nil {
		return "", operation.Refuse(err)
	}
	return c.Namespace(), nil
}
