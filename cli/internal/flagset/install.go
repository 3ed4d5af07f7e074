package flagset

import (
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Install holds the flags that say how install gets a chart, and makes a release of it.
type Install struct {
	Apply Apply

	options      load.ChartOptions
	download     downloadFlags
	wait         waitStrategy
	atomic       bool
	noHooks      bool
	forceReplace bool
	serverSide   string
}

// AddFlags adds the flags.
func (f *Install) AddFlags(cmd *cobra.Command) {
	flags, values := cmd.Flags(), &f.options.Values
	f.addReleaseFlags(cmd)
	flags.StringSliceVarP(&values.Files, "values", "f", nil, "values `files` or URLs, or - for standard input (repeatable)")
	flags.StringArrayVar(&values.Set, "set", nil, "set values, as `key=value` (repeatable)")
	flags.StringArrayVar(&values.SetString, "set-string", nil, "set values that stay strings, as `key=value`")
	flags.StringArrayVar(&values.SetFile, "set-file", nil, "set values to the content of files, as `key=path`")
	flags.StringArrayVar(&values.SetJSON, "set-json", nil, "set values from JSON, as `key=json` or one object")
	flags.StringArrayVar(&values.SetLiteral, "set-literal", nil, "set one string exactly as it is given, as `key=value`")
	flags.StringVar(&f.options.Version, "version", "", "the chart's `version`, or a range of versions (default the latest)")
	flags.StringVar(&f.options.Repo, "repo", "", "the `URL` of the chart's repository")
	flags.BoolVar(&f.options.Devel, "devel", false, "let the latest version be a pre-release")
	flags.BoolVar(&f.options.DependencyUpdate, "dependency-update", false, "if a dependency is missing, ignore Chart.lock and fetch the newest allowed version of each")
	f.download.addFlags(flags)
	flags.BoolVar(&f.Apply.Diff.On, "diff", false, "show what would change in each object, as \"decklog diff\" does, and change nothing")
	f.Apply.Diff.AddFlags(flags)
	f.Apply.AddPlanFlag(flags)
	cmd.MarkFlagsMutuallyExclusive("diff", "plan")
}

func (f *Install) addReleaseFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.Apply.addFlags(flags, helmTimeout)
	flags.BoolVar(&f.options.Install.ResetValues, "reset-values", false, "forget the last revision's values even if you give none, and the values that another tool gave")
	flags.BoolVar(&f.options.Install.ReuseValues, "reuse-values", false, "merge your values into the last revision's, and keep the old chart's defaults")
	flags.BoolVar(&f.options.Install.ResetThenReuseValues, "reset-then-reuse-values", false, "merge your values into the last revision's, and take the new chart's defaults")
	flags.BoolVar(&f.options.SkipSchema, "skip-schema-validation", false, "do not check the values against the chart's schema, or their keys for misspellings")
	flags.BoolVar(&f.options.Install.EnableDNS, "enable-dns", false, "let templates look up host names")
	flags.BoolVar(&f.options.Install.SubchartNotes, "render-subchart-notes", false, "print the subcharts' NOTES.txt too")
	flags.StringVar(&f.options.PostRenderer, "post-renderer", "", "a `program`, or a Helm 4 plugin, that changes the rendered objects")
	flags.StringArrayVar(&f.options.PostRendererArgs, "post-renderer-args", nil, "an `argument` for the post-renderer (repeatable)")
	flags.StringToStringVarP(&f.options.Labels, "labels", "l", nil, "labels for Helm's record of the release, as `key=value`; the value null removes a label")
	flags.StringVar(&f.options.Install.Description, "description", "", "a `text` that describes the revision in Helm's record")

	flags.BoolVar(&f.options.Install.CreateNamespace, "create-namespace", false, "create the release's namespace if it is missing")
	flags.BoolVar(&f.options.Install.SkipCRDs, "skip-crds", false, "do not install the chart's crds folder")
	flags.BoolVar(&f.noHooks, "no-hooks", false, "do not run the chart's hooks")
	flags.StringVar(&f.serverSide, "server-side", string(spec.ServerSideAuto), "the `mode` of server-side apply: true, false, or auto, which is true for a new release and as last time for any other")
	flags.BoolVar(&f.forceReplace, "force-replace", false, "with client-side apply, replace objects instead of patching them, as Helm 3's --force does")
	flags.BoolVar(&f.Apply.force, "force", false, forceUsage+"; unlike Helm 3's --force, it replaces no object")
	flags.BoolVar(&f.Apply.connected, "connected", false, "keep Zarf's agent from rewriting the images, and take over a package that is on record as air-gapped")
	flags.Bool("disable-openapi-validation", false, "has no effect: the API server validates the objects, as it does for Helm")

	flags.VarPF(&f.wait, "wait", "", "wait until the objects are ready; the `strategy` is watcher (the default), legacy (skip custom resources) or hookOnly (as without --wait)").NoOptDefVal = "true"
	flags.BoolVar(&f.options.Install.WaitForJobs, "wait-for-jobs", false, "with --wait, also wait until the Jobs have completed")
	flags.StringVar(&f.Apply.onFailure, "on-failure", string(events.Keep), onFailureUsage)
	flags.BoolVar(&f.atomic, "atomic", false, "undo the install or upgrade if it fails; short for \"--wait --on-failure rollback\" (alias --rollback-on-failure)")
	flags.AddFlag(flagvalue.Alias(flags.Lookup("atomic"), "rollback-on-failure"))
	flags.BoolVar(&f.options.Install.CleanupOnFail, "cleanup-on-fail", false, "if an upgrade fails, delete the objects that it created")
	cmd.MarkFlagsMutuallyExclusive("atomic", "on-failure")
	cmd.MarkFlagsMutuallyExclusive("rollback-on-failure", "on-failure")
	cmd.MarkFlagsMutuallyExclusive("force-conflicts", "force-replace")
}

// Request checks the flags, and returns what they ask of the operation.
func (f *Install) Request() (operation.Request, error) {
	if f.atomic {
		f.Apply.onFailure = string(events.RollBack)
	}
	req, err := f.Apply.Request()
	req.Policy.NoHooks = f.noHooks
	req.Policy.ForceReplace = f.forceReplace
	return req, err
}

// ChartOptions returns how the flags ask for the chart to be loaded.
func (f *Install) ChartOptions() load.ChartOptions {
	opts := f.options
	opts.Wait = f.wait.on || f.atomic || f.Apply.operation.minReady > 0
	opts.Install.LegacyWait = f.wait.legacy
	opts.ServerSide = spec.ServerSide(f.serverSide)
	opts.Download = f.download.download()
	return opts
}

// waitStrategy is the value of --wait, which is a boolean or one of Helm 4's words.
type waitStrategy struct{ on, legacy bool }

func (w *waitStrategy) Set(text string) error {
	on, err := strconv.ParseBool(text)
	if err != nil && !slices.Contains([]string{"watcher", "legacy", "hookOnly"}, text) {
		return errors.New("use watcher, legacy or hookOnly")
	}
	*w = waitStrategy{on: on || text == "watcher" || text == "legacy", legacy: text == "legacy"}
	return nil
}

func (w *waitStrategy) String() string { return strconv.FormatBool(w.on) }

// Type says that it needs no value.
func (*waitStrategy) Type() string { return "bool" }
