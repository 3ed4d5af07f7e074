package cmd

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/perform"
	"github.com/decklog/decklog/cli/internal/view/diffview"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

type driftCommand struct {
	app              *app.App
	operation        flagset.Operation
	exitCode, repair bool
}

// Drift returns `decklog drift`.
func Drift(a *app.App) *cobra.Command {
	c := &driftCommand{app: a}
	cmd := &cobra.Command{
		Use:   "drift [PACKAGE]",
		Short: "Show what others have changed since a deploy, or undo it",
		Long: `Compare the objects in the cluster with what was deployed, for one package or for all. This
needs no source, and changes nothing unless you give --repair.

It reports the fields that were edited, with who edited them and when, the objects that were deleted, and the
releases that Helm has upgraded, rolled back or uninstalled. Fields that a chart does not set are not drift,
and nor are replicas under an autoscaler. The annotation decklog.dev/ignore-drift excludes a whole object if
its value is "true", and otherwise the paths that it lists.

--repair shows what it will do and asks first. Without a terminal it needs --yes.`,
		Example: `# Fail a job if any package has drifted
decklog drift --exit-code

# Put one package back as it was deployed
decklog drift shop --repair`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.operation.AddFlags(cmd.Flags(), flagset.DeployTimeout)
	c.operation.AddHistoryMax(cmd.Flags())
	c.operation.AddMinReady(cmd.Flags())
	cmd.Flags().BoolVar(&c.exitCode, "exit-code", false, "exit 1 if anything has drifted, and 2 if something could not be compared; an error never exits 1")
	cmd.Flags().BoolVar(&c.repair, "repair", false, "restore what has drifted, and record that in the ledger; fails if something could not be compared")
	help.GroupFlags(cmd, "Common flags", "exit-code", "repair")
	help.GroupFlags(cmd, "Repairing", "message", "timeout", "min-ready", "grace", "retries", "retry-delay", "history-max")
	return cmd
}

func (c *driftCommand) run(_ *cobra.Command, args []string) error {
	req, err := c.operation.Request()
	if err != nil {
		return err
	}
	if err := c.app.RequireConsent("repair"); c.repair && err != nil {
		return err
	}
	ctx, runner, err := c.app.RunnerFor(c.repair)
	if err != nil {
		return app.AsUsageError(err)
	}
	site, keys, err := choose.FindAll(c.app.Context(), c.app, runner, args)
	if err != nil {
		return app.AsUsageError(err)
	}
	keys = slices.DeleteFunc(keys, func(key events.Key) bool { return !c.app.Helm.Allows(key) })
	if c.repair {
		c.app.Progress.Heading(subjectOf(keys), events.Repair, site.Target)
	}
	reports := []diff.Drifts{}
	for _, key := range keys {
		report, err := runner.Drift(c.app.Context(), site, key)
		if err != nil {
			return app.AsUsageError(fmt.Errorf("%s: %w", phrase.Key(key), err))
		}
		reports = append(reports, report)
	}
	var unchecked error
	if c.exitCode || c.repair {
		unchecked = c.checkCoverage(site, args, reports)
	}
	if !c.repair || !c.app.JSON() {
		err := app.Show(c.app, reports, func(w io.Writer, all []diff.Drifts) error { return diffview.PrintDrift(w, all, c.app.InColour()) })
		if err != nil {
			return app.AsUsageError(err)
		}
	}
	if c.repair {
		req.Site = site
		return c.repairAll(ctx, runner, req, keys, reports, unchecked)
	}
	if c.exitCode && hasDrift(reports) {
		return app.ErrReported
	}
	return operation.Refuse(unchecked)
}

func hasDrift(reports []diff.Drifts) bool {
	return slices.ContainsFunc(reports, func(r diff.Drifts) bool { return len(r.Drift) > 0 })
}

// checkCoverage returns an error unless the reports cover all that the command was asked about.
func (c *driftCommand) checkCoverage(site *operation.Site, args []string, reports []diff.Drifts) error {
	if len(args) == 0 {
		if err := site.CheckSecrets(c.app.Context(), c.app.StateNamespace); err != nil {
			return fmt.Errorf("not all could be compared: %w", err)
		}
	}
	if len(reports) == 0 {
		return fmt.Errorf("nothing was compared, as no package was found at %s; check the context, --namespace and --state-namespace", site.Target.Server)
	}
	for _, report := range reports {
		if len(report.Skipped) > 0 {
			return fmt.Errorf("not all could be compared: %s: %s", phrase.Label(report.Name, report.Override), report.Skipped[0])
		}
	}
	return nil
}

// repairAll fails unless every repair succeeds and leaves none of the drift, and nothing went unchecked.
func (c *driftCommand) repairAll(ctx context.Context, runner *operation.Runner, req operation.Request, keys []events.Key, reports []diff.Drifts, unchecked error) error {
	runner.Opened = c.app.EnsureDaemon
	done := true
	for i, key := range keys {
		if len(reports[i].Drift) == 0 {
			continue
		}
		req.Key = key
		succeeded, err := c.repairOne(ctx, runner, req, &reports[i])
		if err != nil {
			return perform.HandOver(c.app, err)
		}
		done = done && succeeded
	}
	switch err := app.Show(c.app, reports, diffview.PrintRepairs); {
	case err != nil:
		return err
	case !done:
		return app.ErrReported
	case hasDrift(reports):
		return unchecked // something was changed, so this is no refusal
	}
	return operation.Refuse(unchecked)
}

// repairOne marks the drift in a report that is gone afterwards, and adds what the repair has kept.
func (c *driftCommand) repairOne(ctx context.Context, runner *operation.Runner, req operation.Request, report *diff.Drifts) (succeeded bool, err error) {
	if err := perform.CheckHelmEnv(c.app, &req); err != nil {
		return false, err
	}
	req.Confirm = c.app.Confirm(events.Repair, req)
	result, err := runner.Repair(ctx, req, false)
	if err != nil {
		return false, err
	}
	op := result.Operation
	if op != nil {
		report.Kept = op.Kept()
	}
	if op != nil && op.End.Outcome != events.Succeeded {
		err = fmt.Errorf("the repair of %s failed (%s): %s", phrase.Key(req.Key), op.End.Reason, op.End.Message)
		if c.app.Context().Err() != nil {
			return false, err
		}
		c.app.Progress.Error(err.Error())
	}
	succeeded = err == nil
	left, err := runner.Drift(ctx, req.Site, req.Key)
	compared := err == nil && !slices.ContainsFunc(left.Skipped, func(why string) bool { return !slices.Contains(report.Skipped, why) })
	for i, d := range report.Drift {
		remains := slices.ContainsFunc(left.Drift, func(other diff.Drift) bool { return other.Release == d.Release && other.Object == d.Object })
		report.Drift[i].Repaired = compared && !remains
		succeeded = succeeded && report.Drift[i].Repaired
	}
	return succeeded, err
}
