package flagset

import (
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// Apply holds the flags that deploy, diff and install share.
type Apply struct {
	DryRun        DryRun
	Diff          Diff
	Prune         bool
	HideNotes     bool
	TakeOwnership bool
	ResetValues   bool

	operation      Operation
	onFailure      string
	force          bool
	forceConflicts bool
	connected      bool
	planFile       flagvalue.File
}

// AddPlanFlag adds --plan.
func (f *Apply) AddPlanFlag(flags *pflag.FlagSet) {
	flags.Var(&f.planFile, "plan", "deploy only if everything is still as in this plan `file`, which --save wrote")
}

// The help of flags that several commands add.
const (
	onFailureUsage = "the `policy` after a failure: keep undoes nothing, revert undoes the upgrade that failed, and rollback undoes every chart that was reached"
	forceUsage     = "make a new revision of an unchanged chart too, which runs its hooks and writes every object"

	ForceConflictsUsage = "overwrite fields that someone else has changed, instead of failing on the conflict"
)

// addFlags adds the flags that deploy and install word alike.
func (f *Apply) addFlags(flags *pflag.FlagSet, timeout time.Duration) {
	f.operation.AddFlags(flags, timeout)
	f.operation.AddHistoryMax(flags)
	f.operation.AddMinReady(flags)
	f.operation.AddDeleteData(flags)
	f.DryRun.addFlags(flags)
	flags.BoolVar(&f.TakeOwnership, "take-ownership", false, "adopt objects that exist already, whoever owns them")
	flags.BoolVar(&f.forceConflicts, "force-conflicts", false, ForceConflictsUsage)
	flags.BoolVar(&f.HideNotes, "hide-notes", false, "do not print the charts' NOTES.txt")
}

// Request checks the flags, and returns what they ask of the operation.
func (f *Apply) Request() (operation.Request, error) {
	req, err := f.operation.Request()
	req.Connected = f.connected
	req.DryRun = f.DryRun.options
	req.Policy.Force = f.force
	req.Policy.ForceConflicts = f.forceConflicts
	req.Policy.OnFailure = events.FailurePolicy(f.onFailure)
	switch {
	case f.DryRun.PrintsManifests() && !f.DryRun.On:
		return req, app.Usagef("--hide-secret needs --dry-run")
	case !slices.Contains([]events.FailurePolicy{events.Keep, events.Revert, events.RollBack}, req.Policy.OnFailure):
		return req, app.Usagef("--on-failure is %q; use keep, revert or rollback", f.onFailure)
	case err != nil, !f.planFile.Given:
		return req, err
	case f.DryRun.On:
		return req, app.Usagef("--dry-run does not check a plan; leave out one of --dry-run and --plan")
	}
	req.Plan, err = readPlan(f.planFile.Path)
	return req, err
}
