package cmd

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/staleness"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

type statusCommand struct {
	app   *app.App
	scope *choose.Scope
	check *staleness.Check
}

// Status returns `decklog status`.
func Status(a *app.App) *cobra.Command {
	c := &statusCommand{app: a, scope: &choose.Scope{App: a}}
	cmd := &cobra.Command{
		Use:   "status PACKAGE",
		Short: "Show a package's components and charts, and what to do next",
		Long: `Show the state of a package: its components and charts, its current or last operation, and what
to do next if something has failed.

The command also lists the generations that a rollback can return to, and says how far the mirror is behind
the ledger. The answer comes from the ledger, so you get one even while the cluster is down. For a package
that was deployed from another machine, give --refresh.`,
		Example: `decklog status shop

# Ask the cluster too, and see what is unhealthy now
decklog status shop --refresh`,
		Args: needs("the package's name"),
		RunE: c.run,
	}
	c.scope.AddFlags(cmd)
	c.check = staleness.New(c.scope, cmd.Flags())
	cmd.Flags().Lookup("refresh").Usage += ", and show what is unhealthy there now"
	help.GroupFlags(cmd, "Common flags", "refresh", "at", "all-clusters", "fleet", "check-timeout")
	return cmd
}

func (c *statusCommand) run(_ *cobra.Command, args []string) error {
	packages, err := c.scope.Packages(args)
	notFound := len(packages) == 0 && (err == nil || errors.Is(err, operation.ErrInput))
	if notFound && c.scope.At.IsZero() && !c.scope.Refresh {
		if elsewhere := c.unfinishedElsewhere(args); len(elsewhere) > 0 {
			c.app.Progress.Notice("The current context has no package " + args[0] + ", but one is unfinished in the cluster at " + elsewhere[0].Target.Server + ":")
			packages, err = elsewhere, nil
		}
	}
	if err != nil {
		return err
	}
	if len(packages) == 0 && !c.scope.At.IsZero() {
		return app.Usagef("no package %q was on record here at %s", args[0], &c.scope.At)
	}
	var stale map[events.Key]string
	if c.scope.Selected.Package != "" {
		stale = c.check.Describe()
	}
	p, err := choose.Package(args[0], packages, c.app.Helm)
	if err != nil {
		return err
	}
	report := c.scope.Describe(p)
	report.Stale = stale[p.Key]
	if !c.scope.Fleet && c.scope.At.IsZero() {
		lag, err := mirror.LagOf(c.app.Context(), c.app.Home.Ledger, c.app.NATS)
		if err != nil {
			return err
		}
		report.Mirror = &lag
	}
	if c.scope.Refresh && c.scope.At.IsZero() && p.Live() && !p.Key.Local() {
		report.Health = c.health(p)
	}
	return app.Show(c.app, report, view.PrintStatus)
}

// health asks the cluster how a package's objects are now. One who may only read its secret still gets the rest.
func (c *statusCommand) health(p *projector.Package) *view.Health {
	runner, err := c.app.Reader()
	if err != nil {
		return view.NewHealth(nil, err)
	}
	return view.NewHealth(runner.Health(c.app.Context(), c.scope.Refreshed, p))
}

// unfinishedElsewhere returns the packages with the name that have unfinished work in
// any cluster. Recovery is blocked once a context leads to another cluster, and status must still show why.
func (c *statusCommand) unfinishedElsewhere(args []string) []*projector.Package {
	if c.app.Home == nil {
		return nil
	}
	all, _ := query.FromHome(c.app.Home, choose.Filter(c.app, args)).Packages(c.app.Context(), time.Time{})
	return slices.DeleteFunc(all, func(p *projector.Package) bool { return !p.Unfinished() })
}
