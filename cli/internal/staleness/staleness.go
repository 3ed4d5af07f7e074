// Package staleness tells a query, which answers from one ledger or the team's, whether the cluster has
// moved on since, and a gate whether there may be a failure that they do not know of.
package staleness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

const (
	// gateCheckTimeout leaves a gate, which fails without an answer, the time for a login plugin.
	gateCheckTimeout = time.Minute
	maxStaleWarnings = 10
)

// Check asks the clusters of a query whether they have moved on.
type Check struct {
	app     *app.App
	scope   *choose.Scope
	timeout time.Duration
	// broken lists the releases that a gate has found uninstalled or failed by another tool.
	broken []query.Failure
	// openElsewhere has the secrets of the packages on which the team has another machine's operation open.
	openElsewhere []operation.Stale
	// asked is set once every cluster that the answer covers has been asked.
	asked bool
	// answered is the current context's cluster, once it has said whether it has moved on.
	answered *operation.Site
}

// New returns the check for a query's scope, and adds --check-timeout to the query's flags.
func New(scope *choose.Scope, flags *pflag.FlagSet) *Check {
	c := &Check{app: scope.App, scope: scope}
	flags.DurationVar(&c.timeout, choose.CheckTimeoutFlag, choose.DefaultCheckTimeout, "how long to wait for the cluster to confirm that the answer is up to date; 0 does not ask it")
	return c
}

// Describe says what the cluster holds of each package for which the ledger is stale. It is for
// a query that answers whether or not the cluster does.
func (c *Check) Describe() map[events.Key]string {
	found, _ := c.run() // it has said why
	texts := map[events.Key]string{}
	for _, p := range found {
		texts[p.Key] = p.String()
	}
	return texts
}

// run says on standard error where the cluster has moved on from the present state in the ledger,
// or else that this was not checked. It returns an error if the cluster was to be asked and could not be.
// It must be called after [choose.Scope.Reader].
func (c *Check) run() ([]operation.Stale, error) {
	// A gate looks again after a refresh, to find the packages that another machine is working on. The team's
	// answer needs that too, since a refresh does not notice that a package which only others knew has gone.
	fresh := c.scope.Refresh && !c.scope.Gate && (!c.scope.Team() || c.scope.AllClusters)
	nothingToAsk := c.scope.Fleet || !c.scope.At.IsZero() || c.scope.Selected.Cluster == events.LocalCluster
	if fresh || nothingToAsk {
		return nil, nil
	}
	witness, record := "the ledger", "this ledger"
	if c.scope.Team() {
		witness, record = "the team", "the team's history"
	}
	unchecked := "This is as " + witness + " last saw it. Whether the cluster has moved on was not checked: "
	if c.timeout <= 0 {
		c.app.Progress.Notice(unchecked + "--check-timeout is " + c.timeout.String())
		return nil, nil
	}
	found, err := c.findStale()
	if err != nil {
		c.app.Progress.Notice(unchecked + err.Error())
	}
	// A home that stands in for the team may not know all of its clusters.
	c.asked = err == nil && (c.scope.Team() || !c.scope.AllClusters)
	advice := "; --refresh reads it"
	if c.scope.Refresh {
		advice = ""
	}
	for _, p := range found[:min(len(found), maxStaleWarnings)] {
		c.app.Warn(fmt.Sprintf("the cluster has moved on, and %s is stale for %s: %s%s", record, phrase.Key(p.Key), p, advice))
	}
	if more := len(found) - maxStaleWarnings; more > 0 {
		c.app.Warn("it is stale for " + phrase.Count(more, "more package") + " too")
	}
	return found, err
}

func (c *Check) findStale() ([]operation.Stale, error) {
	timeout := c.timeout
	if (c.scope.Gate || c.scope.Refresh) && !c.app.Flags.Changed(choose.CheckTimeoutFlag) {
		timeout = gateCheckTimeout
	}
	ctx, cancel := c.limit(timeout)
	defer cancel()
	switch {
	case c.scope.AllClusters && c.scope.Gate && c.scope.Team():
		return c.staleAnywhereForTeam(ctx)
	case c.scope.AllClusters && c.scope.Gate:
		return c.staleAnywhere(ctx)
	case c.scope.AllClusters:
		return nil, errors.New("--all-clusters asks none")
	case c.scope.Unanswered != nil:
		return nil, c.scope.Unanswered
	}
	access := c.app.Access
	access.Ledger = c.app.Home.Ledger.ID()
	located, err := cluster.Locate(access)
	if err != nil {
		return nil, err
	}
	if located.UsesPlugin() && !c.app.Flags.Changed(choose.CheckTimeoutFlag) && !c.scope.Gate && !c.scope.LoggedIn {
		return nil, errors.New("logging in may need a person; --check-timeout 10s asks the cluster anyway")
	}
	site, err := c.scope.SiteOf(located)
	if err != nil {
		return nil, err
	}
	var found []operation.Stale
	if c.scope.Team() {
		found, err = c.staleForTeam(ctx, site, c.scope.Selected.Cluster)
	} else {
		found, err = c.staleAt(ctx, site)
	}
	if err == nil {
		c.answered = site
	}
	return found, err
}

// AskMore puts another question to a cluster that the query has reached already: for --refresh, or else
// for [Check.Describe], whose time limit then holds again. It reports false if the query has not reached that cluster.
func (c *Check) AskMore(cluster string, ask func(context.Context, *operation.Site) error) (asked bool, _ error) {
	switch {
	case c.scope.WasRefreshed(cluster):
		return true, ask(c.app.Context(), c.scope.Refreshed)
	case c.answered == nil || !c.scope.SameCluster(c.scope.Selected.Cluster, cluster):
		return false, nil
	}
	ctx, cancel := c.limit(c.timeout)
	defer cancel()
	if err := ask(ctx, c.answered); err != nil {
		return true, cmp.Or(context.Cause(ctx), err)
	}
	return true, nil
}

func (c *Check) limit(timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(c.app.Context(), timeout, choose.NoAnswer(timeout))
}

func (c *Check) staleAt(ctx context.Context, site *operation.Site) ([]operation.Stale, error) {
	filter := c.scope.Selected
	filter.Cluster = site.ID
	found, err := c.app.Home.Stale(ctx, site.Cluster, filter)
	if err == nil && c.scope.Gate {
		err = c.findBrokenReleases(ctx, site, site.ID, []string{cmp.Or(filter.StateNamespace, operation.DefaultStateNamespace)})
	}
	return found, err
}

// staleAnywhere asks each cluster in the ledger, the way that it was last reached.
func (c *Check) staleAnywhere(ctx context.Context) (all []operation.Stale, failures error) {
	clusters, err := operation.Read(ctx, c.app.Home, projector.Clusters)
	if err != nil {
		return nil, err
	}
	if len(clusters) == 0 {
		return nil, errors.New("this ledger knows of no cluster")
	}
	runner := operation.Runner{Home: c.app.Home}
	for _, known := range clusters {
		if known.ID == events.LocalCluster {
			continue
		}
		var found []operation.Stale
		site, err := runner.Revisit(ctx, known.ID, known.Target)
		if err == nil {
			found, err = c.staleAt(ctx, site)
		}
		if all = append(all, found...); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the cluster at %s: %w", known.Target.Server, err))
		}
	}
	return all, failures
}
