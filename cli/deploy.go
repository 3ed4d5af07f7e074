package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
)

type deployFlags struct {
	applyFlags
	options    load.Options
	components string
	variables  []string
	createSet  []string
	features   map[string]string
	signature  signatureFlags
	// members and resume are for a bundle.
	members []string
	resume  bool
}

func (a *app) deployCommand() *cobra.Command {
	var f deployFlags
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
		RunE:    func(_ *cobra.Command, args []string) error { return a.deploy(f, args[0]) },
	}
	a.addDeployFlags(cmd, &f)
	f.addPlanFlag(cmd.Flags())
	return cmd
}

// addDeployFlags adds the flags that deploy and diff share.
func (a *app) addDeployFlags(cmd *cobra.Command, f *deployFlags) {
	flags := cmd.Flags()
	f.addDeployFlags(flags)
	flags.StringVar(&f.components, "components", "", "optional components to add, as comma-separated `globs`; a leading - leaves one out")
	flags.StringArrayVar(&f.variables, "set-variables", nil, "set variables, as `NAME=value` (alias --set)")
	flags.AddFlag(alias(flags.Lookup("set-variables"), "set"))
	flags.StringSliceVarP(&f.options.ValuesFiles, "values", "v", nil, "`files` of package values")
	flags.StringArrayVar(&f.options.SetValues, "set-values", nil, "set package values, as `key.path=value`")
	flags.StringVar(&f.options.Flavor, "flavor", "", "the flavor to deploy of a source folder")
	flags.StringArrayVar(&f.createSet, "create-set", nil, "fill a source folder's build-time tokens, as `NAME=value`")
	f.addSourceFlags(flags)
	addConfirmShorthand(flags, &a.yes)
	f.addParallel(flags, "each after those in its x-needs (default one by one, in the package's order)")
	flags.StringSliceVarP(&f.members, "packages", "p", nil, "deploy only these `packages` of a bundle")
	flags.BoolVarP(&f.resume, "resume", "r", false, "skip the packages of a bundle that are Ready at its versions")
}

func (a *app) deploy(f deployFlags, path string) error {
	req, err := f.request()
	if err != nil {
		return err
	}
	opts, err := a.loadOptions(f)
	if err != nil {
		return err
	}
	pkg, err := load.Package(a.interrupts.once, path, opts)
	switch {
	case errors.Is(err, load.ErrBundle):
		return a.deployBundle(f, req, path, opts)
	case errors.Is(err, load.ErrActionFailed):
		return err
	case err != nil:
		return operation.Refuse(err)
	case a.flags.Changed("packages") || f.resume:
		pkg.Close()
		return usagef("--packages and --resume are for a bundle, and this is one package")
	}
	return a.apply(f.applyFlags, req, pkg)
}

// loadOptions completes the options that the flags set directly.
func (a *app) loadOptions(f deployFlags) (load.Options, error) {
	variables, err := assignments("--set-variables", f.variables)
	if err != nil {
		return load.Options{}, err
	}
	createSet, err := assignments("--create-set", f.createSet)
	if err != nil {
		return load.Options{}, err
	}
	opts, err := f.sourceOptions(a.warn)
	if err != nil {
		return load.Options{}, err
	}
	opts.Variables, opts.CreateSet, opts.Shared = variables, createSet, a.zarfConfig.shared
	opts.Components = strings.Split(f.components, ",")
	opts.Namespace = a.namespace
	opts.Parallel = f.parallel > 0
	opts.Tool = tool()
	opts.Prompt = a.variablePrompt()
	opts.OnCreate = &load.OnCreate{Confirm: a.confirmCreate(), Notice: a.progress.Notice, Access: a.access}
	opts.Warn = a.warn
	return opts, nil
}

func (a *app) warn(warning string) { a.progress.Notice("warning: " + warning) }
