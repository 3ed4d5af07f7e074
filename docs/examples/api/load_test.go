package api_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/decklog/decklog/daemon/bundle"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// Read a package, or a lone chart. Neither needs a cluster.
func Example_load() {
	ctx := context.Background()

	// Without OnCreate, a source that needs a command to be run is refused.
	onCreate := &load.OnCreate{Confirm: func(actions []events.Step) error {
		fmt.Println("about to run", len(actions), "onCreate actions")
		return nil
	}}
	pkg, err := load.Package(ctx, "../hello", load.Options{OnCreate: onCreate})
	switch {
	case errors.Is(err, load.ErrActionFailed):
		log.Fatal("an onCreate action failed: ", err)
	case errors.Is(err, load.ErrInvalid):
		log.Fatal("the source needs mending: ", err)
	case err != nil:
		log.Fatal(err)
	}
	defer pkg.Close()

	chart, err := load.Chart(ctx, "web", "../charts/web", load.ChartOptions{Namespace: "shop", Wait: true})
	check(err)
	defer chart.Close()

	fmt.Println(pkg.Name, chart.Name)
	// Output: hello web
}

// Read a bundle, and deploy its members in order: each may export variables to those after it.
func Example_bundle() {
	ctx := context.Background()
	runner, site := connect(ctx)

	shop, err := load.OpenBundle(ctx, "uds-bundle-shop-amd64-1.0.0.tar.zst", nil, load.Options{})
	check(err)
	defer shop.Close()
	check(shop.Check(ctx))

	for _, member := range shop.Members {
		pkg, err := shop.Load(ctx, member)
		check(err)
		results, err := runner.Deploy(ctx, operation.Request{Site: site}, pkg, false)
		check(err)
		if end := results[0].Operation.End; end.Outcome != events.Succeeded {
			log.Panicf("%s: %s", member.Name, end.Message)
		}
		for _, name := range shop.Export(member, results[0].Variables) {
			fmt.Println(member.Name, "has no value to export for", name)
		}
		pkg.Close()
	}
}

// Deploy, compare or remove a whole bundle. Each call returns a result for each member.
func Example_wholeBundle() {
	ctx := context.Background()
	runner, site := connect(ctx)
	shop, err := load.OpenBundle(ctx, "uds-bundle-shop-amd64-1.0.0.tar.zst", nil, load.Options{})
	check(err)
	defer shop.Close()
	check(shop.Check(ctx))

	show := func(results []bundle.Result, err error) {
		for _, r := range results {
			fmt.Println(r.Member.Name, r.Skipped, "failed:", r.Failed())
		}
		check(err)
	}
	run := bundle.Run{Runner: runner, Bundle: shop, Request: operation.Request{Site: site}}
	options := bundle.DeployOptions{Resume: true}
	const pathsOnly = false
	show(run.Diff(ctx, options, pathsOnly))
	show(run.Preview(ctx, options))
	show(run.Deploy(ctx, options))
	show(run.Remove(ctx, nil))
}
