package flagset

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/events"
)

// Deploy holds the flags that deploy and diff share.
type Deploy struct {
	Apply Apply
	// Members is for a bundle.
	Members []string
	Resume  bool

	source     source
	components string
	variables  []string
	createSet  []string
}

// AddFlags adds the flags. Zarf's -c sets yes.
func (f *Deploy) AddFlags(flags *pflag.FlagSet, yes *bool) {
	f.Apply.addFlags(flags, DeployTimeout)
	flags.AddFlag(flagvalue.Alias(flags.Lookup("take-ownership"), "adopt-existing-resources"))
	flags.Lookup("take-ownership").Usage += " (alias --adopt-existing-resources)"
	flags.BoolVar(&f.Apply.connected, "connected", false, "push no images or git repositories, and keep Zarf's agent from rewriting images, so that the cluster fetches its own")
	flags.StringVar(&f.Apply.onFailure, "on-failure", string(events.Revert), onFailureUsage)
	flags.BoolVar(&f.Apply.force, "force", false, forceUsage)
	flags.BoolVar(&f.Apply.ResetValues, "reset-values", false, "forget the values that another tool, such as \"helm install --set\", gave a release")
	flags.BoolVar(&f.Apply.Prune, "prune", false, "after a successful deploy, remove the charts and components that the package no longer has")

	flags.StringVar(&f.components, "components", "", "also deploy the optional components that these comma-separated `globs` match; a leading - leaves a component out")
	flags.StringArrayVar(&f.variables, "set-variables", nil, "set a variable, as `NAME=value`; A=1,B=2 sets two, and A=x\\,y=z sets one (repeatable; alias --set)")
	flags.AddFlag(flagvalue.Alias(flags.Lookup("set-variables"), "set"))
	flags.StringSliceVarP(&f.source.options.ValuesFiles, "values", "v", nil, "`files` of package values, which override the package's own (repeatable)")
	flags.StringArrayVar(&f.source.options.SetValues, "set-values", nil, "set a package value, as `key.path=value`, which overrides --values (repeatable)")
	flags.StringVar(&f.source.options.Flavor, "flavor", "", "the `flavor` to build a source folder in, as for \"zarf package create\"")
	flags.StringArrayVar(&f.createSet, "create-set", nil, "fill a build-time token of a source folder, as `NAME=value`, like --set of \"zarf package create\"")
	f.source.addFlags(flags)
	AddConfirmShorthand(flags, yes)
	f.Apply.operation.AddParallel(flags, "each after the components in its x-needs (default one at a time, in the package's order)")
	flags.StringSliceVarP(&f.Members, "packages", "p", nil, "deploy only these `packages` of a bundle")
	flags.BoolVarP(&f.Resume, "resume", "r", false, "skip the actions that an unfinished deploy of the same source has finished, and the packages of a bundle that are already Ready at its versions")
}

// LoadOptions checks the flags, and returns how they ask for the package to be loaded.
func (f *Deploy) LoadOptions(warn func(string)) (load.Options, error) {
	variables, err := assignments("--set-variables", f.variables)
	if err != nil {
		return load.Options{}, err
	}
	createSet, err := assignments("--create-set", f.createSet)
	if err != nil {
		return load.Options{}, err
	}
	opts, err := f.source.loadOptions(warn)
	opts.Variables = variables
	opts.CreateSet = createSet
	opts.Components = strings.Split(f.components, ",")
	opts.Parallel = f.Apply.operation.parallel > 0
	opts.Warn = warn
	return opts, err
}

// BundleVariables returns the variables as a bundle takes them, where a name may be PACKAGE.NAME.
func (f *Deploy) BundleVariables() (map[string]string, error) {
	return bundleAssignments("--set", f.variables)
}
