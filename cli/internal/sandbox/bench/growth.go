package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// mostGrowth is how many times as much ten times the work may cost.
const mostGrowth = 12

// dimension is one way in which an input grows. Ten times its size is as much as the cluster takes or
// the suite has time for, so that the cost of starting hides as little as may be.
type dimension struct {
	name string
	size int
	// run runs some commands on an input of a size.
	run func(*growthRun) error
}

var dimensions = []dimension{
	{"revisions", 10, growRevisions},
	{"objects", 200, lifecycleOf(manyConfigMaps)},
	{"keys of a ConfigMap", 2000, lifecycleOf(configMapKeys)},
	{"keys of a Secret", 1500, lifecycleOf(secretKeys)},
	{"items of a list", 500, lifecycleOf(envItems)},
	{"lines of a text", 3000, lifecycleOf(textLines)},
	{"values", 3000, lifecycleOf(mixedValues)},
	{"levels of nesting", 100, lifecycleOf(nestedValues)},
	{"variables", 500, lifecycleOf(manyVariables)},
	{"components", 25, lifecycleOf(manyComponents)},
	{"images", 30, growImages},
	{"packages", 15, growPackages},
	{"homes", 100, growHomes},
}

// growthSuite runs commands at a size and at ten times that in each dimension, and then
// installs with large values files and an action that prints much.
func growthSuite(ctx context.Context, b *bench) error {
	for _, d := range dimensions {
		small, err := b.grow(ctx, d, d.size)
		if err != nil {
			return err
		}
		large, err := b.grow(ctx, d, 10*d.size)
		if err != nil {
			return err
		}
		for i, cost := range large {
			b.table.add(judgeGrowth(fmt.Sprintf("%d %s: %s", 10*d.size, d.name, cost.work), small[i].usage, cost.usage))
		}
	}
	if err := b.compareValues(ctx); err != nil {
		return err
	}
	return b.inWorkspace(ctx, 0, "ready", false, (*workspace).printMuch)
}

// judgeGrowth goes by the heap, since most of a small run's resident memory is the program itself.
func judgeGrowth(work string, small, large usage) row {
	cpu, heap := large.cpu.Seconds()/small.cpu.Seconds(), float64(large.heap)/float64(small.heap)
	return row{
		work: work, median: large, ratio: fmt.Sprintf("%.1f x CPU, %.1f x heap", cpu, heap),
		target: fmt.Sprintf("%d x", mostGrowth), met: cpu <= mostGrowth && heap <= mostGrowth,
	}
}

// growthRun is one run of a dimension's commands.
type growthRun struct {
	*workspace
	size  int
	costs []workCost
}

type workCost struct {
	work string
	usage
}

func (b *bench) grow(ctx context.Context, d dimension, size int) (costs []workCost, err error) {
	progress(fmt.Sprint(size, " ", d.name))
	err = b.inWorkspace(ctx, 0, "ready", false, func(s *workspace) error {
		g := &growthRun{workspace: s, size: size}
		err := d.run(g)
		costs = g.costs
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%d %s: %w", size, d.name, err)
	}
	return costs, nil
}

// alone returns a command that starts no daemon, which would only take cores from the next one.
func (g *growthRun) alone(args ...string) *exec.Cmd {
	return g.decklogCommand(append(args, "--no-daemon")...)
}

// timeEach runs the commands of some trials in turn, and notes what each has cost.
func (g *growthRun) timeEach(command func(args ...string) *exec.Cmd, trials ...trial) error {
	for _, t := range trials {
		if t.before != nil {
			if err := t.before(); err != nil {
				return err
			}
		}
		u, err := runExpecting(command(strings.Fields(t.line)...), t.wantOutput)
		if err != nil {
			return err
		}
		g.costs = append(g.costs, workCost{t.work, u})
	}
	return nil
}
