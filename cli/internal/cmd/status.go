package cmd

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/advice"
	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/staleness"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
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
the ledger. The answer comes from the team's history if there is one, and otherwise from this home's ledger.
For a package that neither has on record, give --refresh.`,
		Example: `decklog status shop

# Ask the cluster too, and see what is unhealthy now
decklog status shop --refresh`,
		Args: needs("the package's name"),
		RunE: c.run,
	}
	c.scope.AddFlags(cmd)
	c.check = staleness.New(c.scope, cmd.Flags())
	cmd.Flags().Lookup("refresh").Usage += ", and show what is unhealthy there now"
	help.GroupFlags(cmd, "Common flags", "refresh", "at", "all-clusters", "local", "fleet", "check-timeout")
	return cmd
}

func (c *statusCommand) run(_ *cobra.Command, args []string) error {
	packages, err := c.scope.Packages(args)
	notFound := len(packages) == 0 && (err == nil || errors.Is(err, operation.ErrInput))
	if notFound && c.scope.At.IsZero() && !c.scope.Refresh {
		if elsewhere := c.unfinishedElsewhere(args); len(elsewhere) > 0 {
			c.app.Progress.Notice("The current context has no package " + args[0] + ", but one is unfinished " + phrase.Where("in", elsewhere[0].Target) + ":")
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
	p, err := c.scope.Package(args[0], packages)
	if err != nil {
		return err
	}
	report := c.scope.Describe(p)
	report.Stale = stale[p.Key]
	if c.scope.SeveralClusters() && c.app.Output == "table" && !p.Key.Local() {
		c.app.Progress.Notice("In the cluster " + report.ClusterName + ":")
	}
	if !c.scope.Fleet && c.scope.At.IsZero() {
		lag, err := c.app.MirrorLag(c.ownTarget(p), p.Key)
		if err != nil {
			return err
		}
		report.Mirror = &lag
	}
	if c.scope.At.IsZero() && p.Live() && c.scope.WasRefreshed(p.Key.Cluster) {
		inHome := *p
		inHome.Key = choose.InHome(p.Key, c.scope.Refreshed)
		report.Health = c.health(&inHome)
		c.addImages(&report, &inHome)
	}
	if c.scope.At.IsZero() {
		c.addNextSteps(&report, p)
	} else {
		report.NextSteps = p.Manual // any other advice would be for a state that has passed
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

// addImages reads from Helm's records the images that the package's own record lacks.
func (c *statusCommand) addImages(report *view.Package, p *projector.Package) {
	var stored map[events.Release][]operation.RevisionImages
	if lacking := report.LackingImages(); len(lacking) > 0 {
		runner, err := c.app.Reader()
		if err == nil {
			stored, err = runner.Images(c.app.Context(), c.scope.Refreshed, p, lacking)
		}
		if err != nil {
			c.app.Warn("some images could not be read from Helm's records: " + err.Error())
		}
	}
	report.AddImages(stored)
}

// addNextSteps adds what has become of the hooks, and what to do.
func (c *statusCommand) addNextSteps(report *view.Package, p *projector.Package) {
	situation := advice.Situation{Package: p, Stale: report.Stale != ""}
	switch {
	case !c.scope.IsOwn(p) || !p.Open():
	case report.Operation.Orphaned:
		situation.Owner = advice.Gone
	default:
		situation.Owner = advice.Alive
	}
	if p.Live() && p.Phase != events.PhaseReady && situation.Owner != advice.Alive && !situation.Stale {
		report.Hooks = c.hooks(p)
	}
	situation.Running, situation.Stalled = report.Hooks.In(operation.HookRunning), report.Hooks.In(operation.HookStalled)
	situation.Failed = report.Hooks.In(operation.HookFailed)

	kubeContext, reaches := c.contextFor(p)
	report.NextSteps = advice.For(situation, advice.Commands{
		Decklog:        func(name string) string { return c.app.CommandIn(kubeContext, name, p.Key) },
		Kubectl:        func(arguments string) string { return c.app.KubectlIn(kubeContext, arguments) },
		RecordedRemove: app.PlainCommand("remove", p.Key),
	})
	if !reaches && len(report.NextSteps) > 0 {
		known := c.scope.Clusters.Entry(p.Key.Cluster)
		report.NextSteps = slices.Insert(report.NextSteps, 0, "first switch to a context for the cluster at "+cmp.Or(known.Server, p.Target.Server)+" ("+known.Name+")")
	}
}

// hooks looks at the hooks of the charts that have not succeeded, if the query has reached their cluster. Otherwise it goes by the record.
func (c *statusCommand) hooks(p *projector.Package) *view.Hooks {
	var releases []events.Release
	for _, chart := range p.Charts() {
		if chart.Status != events.StatusSucceeded {
			releases = append(releases, chart.Release)
		}
	}
	if len(releases) == 0 {
		return nil
	}
	var found map[events.Release][]operation.OpenHook
	asked, err := c.check.AskMore(p.Key.Cluster, func(ctx context.Context, at *operation.Site) error {
		runner, err := c.app.Reader()
		if err == nil {
			found, err = runner.OpenHooks(ctx, at, choose.InHome(p.Key, at), releases)
		}
		return err
	})
	if !asked || err != nil {
		return view.RecordedHooks(p, err)
	}
	return view.CheckedHooks(p, found)
}

// contextFor returns the context that a command needs to reach a package's cluster, which is empty if it is this
// command's own, and whether there is one. A name on record counts only if it leads to that cluster on this machine too.
func (c *statusCommand) contextFor(p *projector.Package) (name string, reaches bool) {
	if p.Key.Local() || !c.scope.SeveralClusters() && c.current(p) != nil {
		return "", true
	}
	for _, name := range []string{"", p.Target.Context, c.scope.Clusters.Name(p.Key.Cluster)} {
		access := c.app.Access
		access.Context = cmp.Or(name, access.Context)
		if located, err := cluster.Locate(access); err == nil && c.leadsTo(located.Target, p) {
			return name, true
		}
	}
	return "", false
}

// leadsTo reports whether a target is that of a package's cluster, which its last writer may have reached at another address.
func (c *statusCommand) leadsTo(target events.Target, p *projector.Package) bool {
	known := c.scope.Clusters.Locate(target)
	atOtherAddress := c.scope.Team() && target.Server != p.Target.Server
	return target.SameCluster(p.Target) || atOtherAddress && known != nil && c.scope.SameCluster(known.Identity, p.Key.Cluster)
}

// current returns the command's own context if that leads to a package's cluster, and otherwise nil.
func (c *statusCommand) current(p *projector.Package) *cluster.Cluster {
	located, err := cluster.Locate(c.app.Access) // --context may be only a cluster's name
	if err != nil || !c.scope.SameCluster(p.Key.Cluster, c.scope.Selected.Cluster) {
		return nil
	}
	return located
}

// ownTarget returns the way to a package's cluster from this machine, which need not be that of its last writer.
func (c *statusCommand) ownTarget(p *projector.Package) events.Target {
	if located := c.current(p); located != nil {
		return located.Target
	}
	return p.Target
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
