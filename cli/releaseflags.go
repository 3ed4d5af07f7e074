package cli

import (
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// releaseFlags are the flags that say how install makes a release of its chart.
type releaseFlags struct {
	applyFlags
	plain        spec.ChartOptions
	wait         waitStrategy
	atomic       bool
	noHooks      bool
	forceReplace bool
	serverSide   string
	labels       map[string]string
	skipSchema   bool

	postRenderer     string
	postRendererArgs []string
}

func (f *releaseFlags) addReleaseFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.addApplyFlags(flags, helmTimeout)
	flags.BoolVar(&f.plain.ResetValues, "reset-values", false, "forget the last revision's values even if none are given, and those that another tool gave")
	flags.BoolVar(&f.plain.ReuseValues, "reuse-values", false, "lay the given values over the last revision's, and over its chart's defaults")
	flags.BoolVar(&f.plain.ResetThenReuseValues, "reset-then-reuse-values", false, "lay the given values over the last revision's, and over the new chart's defaults")
	flags.BoolVar(&f.skipSchema, "skip-schema-validation", false, "do not check the values against the chart's schema, or their keys for misspellings")
	flags.BoolVar(&f.plain.EnableDNS, "enable-dns", false, "let templates look up host names")
	flags.BoolVar(&f.plain.SubchartNotes, "render-subchart-notes", false, "print the subcharts' NOTES.txt too")
	flags.StringVar(&f.postRenderer, "post-renderer", "", "a `program`, or a plugin of Helm 4's, that changes the rendered objects")
	flags.StringArrayVar(&f.postRendererArgs, "post-renderer-args", nil, "an `argument` for the post-renderer")
	flags.StringToStringVarP(&f.labels, "labels", "l", nil, "labels for Helm's record, as `key=value`; the value null takes one away")
	flags.StringVar(&f.plain.Description, "description", "", "a description for Helm's record")

	flags.BoolVar(&f.plain.CreateNamespace, "create-namespace", false, "create the release's namespace if need be")
	flags.BoolVar(&f.plain.SkipCRDs, "skip-crds", false, "do not install the chart's crds folder")
	flags.BoolVar(&f.noHooks, "no-hooks", false, "do not run the chart's hooks")
	flags.StringVar(&f.serverSide, "server-side", string(spec.ServerSideAuto), "apply on the server: true, false, or auto for true in a new release and as last time in any other")
	flags.BoolVar(&f.forceReplace, "force-replace", false, "with client-side apply, replace objects and do not patch them, as Helm 3's --force does")
	flags.BoolVar(&f.force, "force", false, forceUsage+"; unlike Helm's, it replaces no object")
	flags.BoolVar(&f.connected, "connected", false, "keep Zarf's agent from rewriting the images, and take over a package that is on record as air-gapped")
	flags.Bool("disable-openapi-validation", false, "has no effect, as in Helm: the server validates")

	flags.VarPF(&f.wait, "wait", "", "wait until the objects are ready; =legacy leaves out custom resources, and =hookOnly all").NoOptDefVal = "true"
	flags.BoolVar(&f.plain.WaitForJobs, "wait-for-jobs", false, "with --wait, also wait until the Jobs have completed")
	flags.StringVar(&f.onFailure, "on-failure", string(events.Keep), onFailureUsage)
	flags.BoolVar(&f.atomic, "atomic", false, "short for --wait --on-failure rollback (alias --rollback-on-failure)")
	flags.AddFlag(alias(flags.Lookup("atomic"), "rollback-on-failure"))
	flags.BoolVar(&f.plain.CleanupOnFail, "cleanup-on-fail", false, "if an upgrade fails, delete the objects that it made")
	cmd.MarkFlagsMutuallyExclusive("atomic", "on-failure")
	cmd.MarkFlagsMutuallyExclusive("rollback-on-failure", "on-failure")
	cmd.MarkFlagsMutuallyExclusive("force-conflicts", "force-replace")
}

// request returns what the flags ask of the operation, and sets what they ask of the chart.
func (f *releaseFlags) request(opts *load.ChartOptions) (operation.Request, error) {
	if f.atomic {
		f.wait.on, f.onFailure = true, string(events.RollBack)
	}
	f.wait.on = f.wait.on || f.minReady > 0
	f.plain.LegacyWait = f.wait.legacy
	opts.Wait, opts.Install = f.wait.on, f.plain
	opts.ServerSide, opts.Labels, opts.SkipSchema = spec.ServerSide(f.serverSide), f.labels, f.skipSchema
	opts.PostRenderer, opts.PostRendererArgs = f.postRenderer, f.postRendererArgs

	req, err := f.applyFlags.request()
	req.Policy.NoHooks, req.Policy.ForceReplace = f.noHooks, f.forceReplace
	return req, err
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

// Type has the help show it as a switch.
func (*waitStrategy) Type() string { return "bool" }
