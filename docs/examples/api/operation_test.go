package api_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Open the home and reach a cluster. The zero Access leads where kubectl would go.
func Example_reach() {
	ctx := context.Background()
	dir, err := operation.DefaultHomeDir()
	check(err)
	home, err := operation.OpenHome(ctx, dir)
	check(err)

	runner := &operation.Runner{Home: home}
	site, err := runner.Reach(ctx, cluster.Access{Context: "staging"})
	check(err)
	fmt.Println("the ledger knows this cluster as", site.ID)
}

// Change a package: deploy it, roll it back and remove it, with a dry run before the first two.
func Example_change() {
	ctx := context.Background()
	runner, site := connect(ctx)
	pkg, err := load.Package(ctx, "../hello", load.Options{})
	check(err)
	defer pkg.Close()
	pkg.ResetValues = true // --reset-values

	request := operation.Request{
		Site:   site,
		Key:    events.Key{Package: pkg.Name},
		Policy: events.Policy{DeleteData: true}, // --delete-data
		// Without Confirm, the steps of a removal, prune or rollback run unasked.
		Confirm: func(steps []events.Step) error {
			for _, step := range steps {
				fmt.Println("about to run", step.ID)
			}
			return nil
		},
	}

	const prune = true
	changes, err := runner.Preview(ctx, request, pkg, prune)
	check(err)
	for _, change := range changes {
		fmt.Println(change.Action, change.Release)
	}
	results, err := runner.Deploy(ctx, request, pkg, prune)
	switch {
	case errors.Is(err, operation.ErrInput):
		fmt.Println("refused, with nothing changed:", err)
	case errors.Is(err, operation.ErrLeftOpen):
		fmt.Println("the operation awaits recovery:", err)
	default:
		check(err)
	}
	for _, result := range results {
		report(result, nil)
	}

	const lastGood = 0 // or the number of a generation
	web := []string{"web"}
	rollback, err := runner.PreviewRollback(ctx, request, lastGood, web)
	check(err)
	if rollback.Changed() {
		report(runner.RollbackComponents(ctx, request, lastGood, web))
	}
	report(runner.Rollback(ctx, request, 1))

	report(runner.Remove(ctx, request, nil, nil))
}

// Compare, and undo drift: what a deploy would change, what others have changed, and what past deploys did.
func Example_compare() {
	ctx := context.Background()
	runner, site := connect(ctx)
	pkg, err := load.Package(ctx, "../hello", load.Options{})
	check(err)
	defer pkg.Close()
	request := operation.Request{Site: site, Key: helloAt(site)}

	// A deploy with a saved plan refuses to do anything other than what the diff showed.
	plan := &operation.SavedPlan{Name: "hello.plan"}
	difference, err := runner.Diff(ctx, request, pkg, operation.DiffOptions{Save: func(content []byte) error {
		plan.Content = content
		return nil
	}})
	check(err)
	if difference.Changed() {
		planned := request
		planned.Plan = plan
		results, err := runner.Deploy(ctx, planned, pkg, false)
		check(err)
		report(results[0], nil)
	}

	drifts, err := runner.Drift(ctx, site, request.Key)
	check(err)
	for _, drift := range drifts.Drift {
		fmt.Println(drift.Object, drift.Message)
	}
	const objectsOnly = false
	report(runner.Repair(ctx, request, objectsOnly))

	lastTwo, err := query.CompareGenerations(ctx, runner.Home, request.Key, query.Generations{})
	check(err)
	for _, release := range lastTwo.Releases {
		fmt.Println(release.Action, release.Release)
	}
	for past, err := range query.FromHome(runner.Home, projector.Filter{Package: pkg.Name}).Log(ctx, query.LogOptions{}) {
		check(err)
		fmt.Println(past.Started, past.Actor, len(past.Changes), "releases")
	}
}

// See what of a package is unhealthy now.
func Example_health() {
	ctx := context.Background()
	runner, site := connect(ctx)
	pkg, err := runner.Home.Package(ctx, helloAt(site))
	check(err)

	unhealthy, err := runner.Health(ctx, site, pkg)
	check(err)
	for _, u := range unhealthy {
		fmt.Println(u.Object, u.State, u.Troubles)
	}
}

// Stop or finish an operation, of this home or of another machine.
func Example_stop() {
	ctx := context.Background()
	runner, site := connect(ctx)
	key := helloAt(site)

	// Ctrl+c now stops the runner's operations in good order. The end of ctx would leave them to recovery.
	interrupted, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	runner.Cancel = interrupted

	// Ask a process on this home to stop, or finish what a dead one left.
	id, err := runner.CancelOperation(ctx, key)
	check(err)
	fmt.Println("asked to stop:", id)
	report(runner.Recover(ctx, key, nil))

	// Ask another machine to stop; settle its operation if it is gone now; or wait until it is.
	id, err = runner.CancelElsewhere(ctx, site, key)
	check(err)
	fmt.Println("cancelled:", id)
	report(runner.Reclaim(ctx, site, key))
	report(runner.SettleWhenGone(ctx, site, key))

	// Or leave the choice among those to decklog, as its commands do.
	locate := func(context.Context) (*operation.Site, events.Key, error) { return site, key, nil }
	_, id, err = runner.CancelAnywhere(ctx, operation.CancelTarget{Known: &key, Locate: locate})
	check(err)
	fmt.Println("cancelled:", id)
	recovered, err := runner.RecoverAll(ctx, projector.Filter{}, cluster.Access{}, nil)
	check(errors.Join(err, recovered.Failures))
	fmt.Println("recovered", len(recovered.Packages), "packages")
}

// Restore package secrets from the ledger.
func Example_rebuild() {
	ctx := context.Background()
	runner, site := connect(ctx)
	keys := []events.Key{helloAt(site)}

	findings, err := runner.CheckAll(ctx, site, keys)
	check(err)
	for _, f := range findings {
		fmt.Println(f.Key.Package, f.Detail)
	}
	findings, err = runner.RebuildAll(ctx, site, keys)
	check(err)
	for _, f := range findings {
		fmt.Println(f.Key.Package, f.Repair)
	}
}

// See whether the cluster has moved on since this home last looked.
func Example_stale() {
	ctx := context.Background()
	runner, site := connect(ctx)

	stale, err := runner.Home.Stale(ctx, site.Cluster, projector.Filter{Cluster: site.ID})
	check(err)
	for _, s := range stale {
		fmt.Println(s)
	}
	// Stale passes over a package whose secret it cannot read.
	check(site.CheckSecrets(ctx, operation.DefaultStateNamespace))
}

// Hear what a slow call is waiting for, such as git, a credential helper or the ledger's lock.
func Example_slowWait() {
	ctx := operation.OnSlowWait(context.Background(), func(reason string) { log.Print(reason) })

	pkg, err := load.Package(ctx, "../hello", load.Options{})
	check(err)
	defer pkg.Close()
	fmt.Println("loaded", pkg.Name)
	// Output: loaded hello
}

// openHome opens the home that the command line uses.
func openHome(ctx context.Context) *operation.Home {
	dir, err := operation.DefaultHomeDir()
	check(err)
	home, err := operation.OpenHome(ctx, dir)
	check(err)
	return home
}

// connect returns a runner on that home, and the cluster that kubectl would use.
func connect(ctx context.Context) (*operation.Runner, *operation.Site) {
	runner := &operation.Runner{Home: openHome(ctx)}
	site, err := runner.Reach(ctx, cluster.Access{})
	check(err)
	return runner, site
}

func helloAt(site *operation.Site) events.Key {
	return events.Key{Cluster: site.ID, StateNamespace: operation.DefaultStateNamespace, Package: "hello"}
}

// report prints how an operation ended. One that ran and failed is a result, not an error.
func report(result operation.Result, err error) {
	check(err)
	if result.Operation == nil {
		fmt.Println("nothing to do")
		return
	}
	end := result.Operation.End
	fmt.Println(end.Outcome, end.Reason, end.Message)
}

// check stands for a program's own handling of errors.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
