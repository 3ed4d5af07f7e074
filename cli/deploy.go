package cli

import (
	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/source"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

type deployFlags struct {
	change
	components string
	onFailure  string
	prune      bool
	dryRun     bool
}

func (a *app) deployCommand() *cobra.Command {
	var f deployFlags
	cmd := &cobra.Command{
		Use:   "deploy SOURCE",
		Short: "Install or upgrade a package",
		Long: `Install or upgrade the package in SOURCE: a folder with a zarf.yaml, or that file.

ctrl+c cancels the deploy and records where it stood. A second ctrl+c leaves
the rest of that to the daemon.`,
		Example: "  decklog deploy ./shop --components 'debug,-promotions'",
		Args:    needs("the package's folder or zarf.yaml"),
		RunE:    func(_ *cobra.Command, args []string) error { return a.deploy(f, args[0]) },
	}
	flags := cmd.Flags()
	f.addFlags(flags, deployTimeout)
	flags.StringVar(&f.components, "components", "", "optional components to add, as comma-separated `globs`; a leading - leaves one out")
	flags.StringVar(&f.onFailure, "on-failure", string(events.Revert), "what a failure undoes: keep (nothing), revert (the failed upgrade) or rollback (the whole deploy)")
	flags.BoolVar(&f.prune, "prune", false, "after a success, remove the charts and components that the package has dropped")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print what would be installed, upgraded, left and pruned, and change nothing")
	return cmd
}

func (a *app) deploy(f deployFlags, path string) error {
	req, err := f.request()
	if err != nil {
		return err
	}
	switch req.Policy.OnFailure = events.FailurePolicy(f.onFailure); req.Policy.OnFailure {
	case events.Keep, events.Revert, events.RollBack:
	default:
		return usagef("--on-failure is %q; use keep, revert or rollback", f.onFailure)
	}
	pkg, warnings, err := source.Load(path, source.Options{Components: f.components, Override: a.namespace, Tool: "decklog " + buildVersion()})
	for _, warning := range warnings {
		a.progress.Notice("warning: " + warning)
	}
	if err != nil {
		return operation.Refuse(err)
	}

	ctx, runner, err := a.runner()
	if err != nil {
		return err
	}
	if req.Site, err = runner.Reach(ctx, a.access); err != nil {
		return err
	}
	req.Key = events.Key{Cluster: req.Site.ID, StateNamespace: a.stateNamespace, Package: pkg.Name, Override: pkg.Override}
	if f.dryRun {
		changes, err := runner.Preview(a.interrupts.once, req, pkg, f.prune)
		if err != nil {
			return err
		}
		return show(a, view.NewChanges(changes), view.PrintChanges)
	}
	runner.Opened, req.Confirm = a.ensureDaemon, a.confirm("prune", req)
	results, err := runner.Deploy(ctx, req, pkg, f.prune)
	return a.report(err, results...)
}
