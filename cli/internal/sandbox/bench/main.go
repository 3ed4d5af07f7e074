// Command bench measures the built decklog against its targets, and prints a
// table. docs/dev/benchmarks.md describes each suite.
//
// Usage:
//
//	bench [-only SUITES] [-runs N] [-events N] [-peers DIR] [-chart CHART [-values FILE] -field KEY=VALUE] DECKLOG
//
// It exits 1 if it cannot measure. A missed target is a result, not an error.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/decklog/decklog/cli/internal/sandbox"
)

// suite is some measurements that share their set-up.
type suite struct {
	name string
	run  func(context.Context, *bench) error
}

var suites = []suite{
	{"steady", steadySuite},
	{"startup", startupSuite},
	{"deploy", deploySuite},
	{"large", largeSuite},
	{"compare", compareSuite},
	{"stop", stopSuite},
	{"elsewhere", elsewhereSuite},
	{"team", teamSuite},
	{"idle", idleSuite},
	{"push", pushSuite},
	{"ledger", ledgerSuite},
	{"fleet", fleetSuite},
	{"stream-size", streamSizeSuite},
	{"growth", growthSuite}, // last, as it leaves the sandbox with many pods
}

// bench is what the suites share.
type bench struct {
	decklog string
	// peers is the folder of helm and helmfile.
	peers string
	// chart is the one that replaces the generated large chart, if any, and values is a file of values for it.
	chart, values string
	// field sets a value of the large chart that changes one field. Its %d is a number.
	field  string
	runs   int
	events int
	// dir is the running suite's own folder, which goes when it ends.
	dir     string
	table   table
	sandbox *sandbox.Sandbox
}

func main() {
	b := &bench{}
	only := flag.String("only", "", "run only these `suites`, with commas between them")
	flag.IntVar(&b.runs, "runs", 3, "how many runs each median is of")
	flag.IntVar(&b.events, "events", 1_000_000, "how many events the suites ledger and fleet generate")
	flag.StringVar(&b.peers, "peers", "", "the `folder` that holds helm and helmfile, for the suites steady, deploy, large and growth")
	flag.StringVar(&b.chart, "chart", "", "the `path` of a chart for the suites steady and large, in place of a generated one")
	flag.StringVar(&b.values, "values", "", "a `file` of values for that chart")
	flag.StringVar(&b.field, "field", "note=%d", "the `KEY=VALUE` that changes one field of that chart, with %d for a number")
	flag.Parse()
	chosen, err := choose(*only)
	if err == nil && (flag.NArg() != 1 || b.runs < 1 || b.events < 1) {
		err = errors.New("usage: bench [-only SUITES] [-runs N] [-events N] [-peers DIR] [-chart CHART [-values FILE] -field KEY=VALUE] DECKLOG, with each N at least 1")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	b.decklog = flag.Arg(0)
	if err := errors.Join(b.runAll(chosen), b.table.print(os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(only string) ([]suite, error) {
	if only == "" {
		return suites, nil
	}
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	var chosen []suite
	for name := range strings.SplitSeq(only, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no suite %q; the suites are %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, suites[i])
	}
	return chosen, nil
}

func (b *bench) runAll(chosen []suite) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer func() {
		if b.sandbox != nil {
			b.sandbox.Stop()
		}
	}()
	b.decklog, err = filepath.Abs(b.decklog)
	if err != nil {
		return err
	}
	for _, s := range chosen {
		b.dir, err = os.MkdirTemp("", "decklog-bench-")
		if err != nil {
			return err
		}
		if err := errors.Join(s.run(ctx, b), os.RemoveAll(b.dir)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// cluster returns the sandbox, which the first suite to ask for it starts.
func (b *bench) cluster(ctx context.Context) (_ *sandbox.Sandbox, err error) {
	if b.sandbox == nil {
		progress("starting the sandbox")
		b.sandbox, err = sandbox.Start(ctx)
	}
	return b.sandbox, err
}

// measure adds a row for the median of some runs of a piece of work.
func (b *bench) measure(work string, goal target, once func() (usage, error)) error {
	progress(work)
	all := make([]usage, b.runs)
	for i := range all {
		var err error
		all[i], err = once()
		if err != nil {
			return fmt.Errorf("%s: %w", work, err)
		}
	}
	b.table.add(goal.judge(work, medianUsage(all)))
	return nil
}

func progress(doing string) { fmt.Fprintln(os.Stderr, "bench:", doing) }
