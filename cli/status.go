package cli

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

type statusCommand struct{ scope }

func newStatusCommand(a *app) *cobra.Command {
	c := &statusCommand{scope{app: a}}
	cmd := &cobra.Command{
		Use:   "status PACKAGE",
		Short: "Show a package's components and charts, and what to do next",
		Args:  needs("the package's name"),
		RunE:  c.run,
	}
	c.addFlags(cmd)
	cmd.Flags().Lookup("refresh").Usage += ", and show what is unhealthy there now"
	return cmd
}

func (c *statusCommand) run(_ *cobra.Command, args []string) error {
	packages, err := c.packages(args)
	if len(packages) == 0 && c.at.IsZero() && !c.refresh && (err == nil || errors.Is(err, operation.ErrInput)) {
		if elsewhere := c.unfinishedElsewhere(args); len(elsewhere) > 0 {
			c.progress.Notice("The current context has no package " + args[0] + ", but one is unfinished in the cluster at " + elsewhere[0].Target.Server + ":")
			packages, err = elsewhere, nil
		}
	}
	if err != nil {
		return err
	}
	if len(packages) == 0 && !c.at.IsZero() {
		return usagef("no package %q was on record here at %s", args[0], &c.at)
	}
	var stale map[events.Key]operation.Stale
	if c.selected.Package != "" {
		stale = c.checkCluster()
	}
	p, err := choosePackage(args[0], packages, c.helm)
	if err != nil {
		return err
	}
	report := c.describe(p)
	report.Stale = staleness(stale, p.Key)
	if !c.fleet && c.at.IsZero() {
		lag, err := mirror.LagOf(c.interrupts.once, c.home.Ledger, c.nats)
		if err != nil {
			return err
		}
		report.Mirror = &lag
	}
	if c.refresh && c.at.IsZero() && p.Live() && p.Key.Cluster != events.LocalCluster {
		report.Health = c.health(p)
	}
	return show(c.app, report, view.PrintStatus)
}

// health asks the cluster how a package's objects are now. One who may only read its secret still gets the rest.
func (c *statusCommand) health(p *projector.Package) *view.Health {
	_, runner, err := c.runner()
	if err != nil {
		return view.NewHealth(nil, err)
	}
	return view.NewHealth(runner.Health(c.interrupts.once, c.refreshed, p))
}

// unfinishedElsewhere returns the packages with the name that have unfinished work in
// any cluster. Recovery is blocked once a context leads to another cluster, and status must still show why.
func (c *statusCommand) unfinishedElsewhere(args []string) []*projector.Package {
	if c.home == nil {
		return nil
	}
	all, _ := query.FromHome(c.home, c.filter(args)).Packages(c.interrupts.once, time.Time{})
	return slices.DeleteFunc(all, func(p *projector.Package) bool { return !p.Unfinished() })
}
