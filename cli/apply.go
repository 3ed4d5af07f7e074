package cli

import (
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// applyFlags are the flags that deploy and install share.
type applyFlags struct {
	change
	onFailure string
	prune     bool
	force     bool
	dryRun    dryRun
	diff      diffFlags
	planFile  fileFlag
	connected bool

	takeOwnership  bool
	resetValues    bool
	forceConflicts bool
	hideNotes      bool
}

func (f *applyFlags) request() (operation.Request, error) {
	req, err := f.change.request()
	req.Connected, req.Policy.Force = f.connected, f.force
	req.Policy.ForceConflicts, req.DryRun = f.forceConflicts, f.dryRun.DryRun
	req.Policy.OnFailure = events.FailurePolicy(f.onFailure)
	if f.dryRun.printsManifests() && !f.dryRun.on {
		return req, usagef("--hide-secret needs --dry-run")
	}
	if !slices.Contains([]events.FailurePolicy{events.Keep, events.Revert, events.RollBack}, req.Policy.OnFailure) {
		return req, usagef("--on-failure is %q; use keep, revert or rollback", f.onFailure)
	}
	if err == nil && f.planFile.given {
		if f.dryRun.on {
			return req, usagef("--dry-run does not check a plan; leave out one of --dry-run and --plan")
		}
		req.Plan, err = readPlan(f.planFile.path)
	}
	return req, err
}

func (f *applyFlags) addPlanFlag(flags *pflag.FlagSet) {
	flags.Var(&f.planFile, "plan", "deploy only if all is as in this `file` of diff --save")
}

const (
	onFailureUsage = "what a failure undoes: keep (nothing), revert (the failed upgrade) or rollback (everything)"
	forceUsage     = "make a new revision, and run its hooks, even of a chart that is unchanged"

	forceConflictsUsage = "under server-side apply, overwrite the fields that others have changed"
)

// addApplyFlags adds the flags that deploy and install word alike.
func (f *applyFlags) addApplyFlags(flags *pflag.FlagSet, timeout time.Duration) {
	f.addFlags(flags, timeout)
	f.historyMax.addFlag(flags)
	f.addMinReady(flags)
	f.addDeleteData(flags)
	f.dryRun.addFlags(flags)
	flags.BoolVar(&f.takeOwnership, "take-ownership", false, "adopt existing objects, whoever owns them")
	flags.BoolVar(&f.forceConflicts, "force-conflicts", false, forceConflictsUsage)
	flags.BoolVar(&f.hideNotes, "hide-notes", false, "do not print the charts' NOTES.txt")
}

// addDeployFlags adds the flags that say how deploy applies a package.
func (f *applyFlags) addDeployFlags(flags *pflag.FlagSet) {
	f.addApplyFlags(flags, deployTimeout)
	flags.AddFlag(alias(flags.Lookup("take-ownership"), "adopt-existing-resources"))
	flags.BoolVar(&f.connected, "connected", false, "push no images or repositories, and let the cluster fetch its own")
	flags.StringVar(&f.onFailure, "on-failure", string(events.Revert), onFailureUsage)
	flags.BoolVar(&f.force, "force", false, forceUsage)
	flags.BoolVar(&f.resetValues, "reset-values", false, "forget the values that another tool, such as helm install --set, gave a release")
	flags.BoolVar(&f.prune, "prune", false, "after a success, remove the charts and components that the package has dropped")
}

// tool is the program and version that packages are recorded as deployed by.
func tool() string { return "decklog " + buildVersion() }

// apply deploys a loaded package, or shows a diff or a dry run of that, and then closes it.
func (a *app) apply(f applyFlags, req operation.Request, pkg *spec.Package) error {
	defer pkg.Close()
	ctx, runner, err := a.runner()
	if err != nil {
		return err
	}
	req.Site, err = runner.ReachFor(ctx, a.access, pkg)
	if err != nil {
		return err
	}
	req.Key = events.Key{Cluster: req.Site.ID, StateNamespace: a.stateNamespace, Package: pkg.Name, Override: pkg.Override}
	pkg.TakeOwnership, pkg.ResetValues = f.takeOwnership, f.resetValues
	if f.diff.on {
		return f.diff.show(a, runner, req, pkg, f.prune)
	}
	var rendered notes
	if !f.hideNotes {
		req.Notes = rendered.add
	}
	if f.dryRun.on {
		changes, err := runner.Preview(a.interrupts.once, req, pkg, f.prune)
		if err != nil {
			return err
		}
		return show(a, view.NewChanges(changes, f.dryRun.printsManifests(), rendered.inOrder(pkg)), view.PrintChanges)
	}
	runner.Opened, req.Confirm = a.ensureDaemon, a.confirm("prune", req)
	results, err := runner.Deploy(ctx, req, pkg, f.prune)
	return a.printOutcome(err, rendered.inOrder(pkg), results...)
}
