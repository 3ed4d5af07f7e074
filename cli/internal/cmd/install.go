package cmd

import (
	"cmp"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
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
		Short: "Install or upgrade one Helm chart, like \"helm upgrade --install\"",
		Long: `Install or upgrade one Helm chart, as "helm upgrade --install" does. CHART is a folder, a .tgz,
a URL, an oci:// reference, repo/name, or a chart's name in the repository that --repo gives.

decklog records the release as a package named RELEASE, and that is the name to give to "decklog status",
"decklog rollback" and "decklog remove". The objects are those that Helm would make, and a release that Helm
installed is taken over. If you give no values, an upgrade keeps those of the last revision. A chart that has
not changed gets no new revision.

This command takes every flag of "helm upgrade" in Helm 3 and Helm 4, except the deprecated --recreate-pods.
-i and --install have no effect, because a missing release is always installed. decklog follows
HELM_NAMESPACE, HELM_MAX_HISTORY and the HELM_KUBE* variables, and uses the logins that Helm has stored.`,
		Example: `# Install or upgrade the chart in a folder, and wait until it is ready
decklog install web ./chart -n shop --create-namespace -f prod.yaml --wait

# See what new values would change, without changing anything
decklog install web ./chart -n shop -f prod.yaml --set replicas=3 --diff

# Take a chart from a registry, and undo the upgrade if it fails
decklog install web oci://registry.example/web --version 1.2.0 --atomic`,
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
	help.ExplainGlobalFlag(cmd, "namespace", "the release's `namespace` (default $HELM_NAMESPACE, or the context's)")
	help.GroupFlags(cmd, "Common flags", "namespace", "create-namespace", "values", "set", "version", "wait", "atomic", "timeout",
		"diff", "dry-run", "message")
	help.GroupFlags(cmd, "Values", "set-string", "set-file", "set-json", "set-literal", "reuse-values", "reset-then-reuse-values",
		"reset-values", "skip-schema-validation")
	help.GroupFlags(cmd, "Previewing with --diff or --dry-run", "exit-code", "paths-only", "save", "plan", "hide-secret")
	help.GroupFlags(cmd, "Waiting and failing", "wait-for-jobs", "min-ready", "grace", "on-failure", "cleanup-on-fail", "retries",
		"retry-delay")
	help.GroupFlags(cmd, "Applying", "force", "take-ownership", "force-conflicts", "server-side", "force-replace", "delete-data",
		"no-hooks", "skip-crds", "connected")
	help.GroupFlags(cmd, "Rendering", "post-renderer", "post-renderer-args", "enable-dns", "hide-notes", "render-subchart-notes")
	help.GroupFlags(cmd, "Helm's record", "history-max", "labels", "description")
	help.GroupFlags(cmd, "Downloading the chart", "repo", "devel", "dependency-update", "username", "password", "pass-credentials",
		"ca-file", "cert-file", "key-file", "insecure-skip-tls-verify", "plain-http", "verify", "keyring", "registry-config",
		"repository-config", "repository-cache", "content-cache")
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
