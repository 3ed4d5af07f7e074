package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	fewCharts, manyCharts = 20, 200
	// slowPod is how long the sandbox's kubelet takes over an image named so.
	slowPod = 2 * time.Second
)

// tool is a way to deploy a workspace's charts and to remove them.
type tool struct {
	name           string
	deploy, remove func(*workspace) []*exec.Cmd
}

func decklogWith(flags ...string) tool {
	return tool{
		name: "decklog",
		deploy: func(s *workspace) []*exec.Cmd {
			return []*exec.Cmd{s.decklogCommand(append([]string{"deploy", "."}, flags...)...)}
		},
		remove: func(s *workspace) []*exec.Cmd {
			return []*exec.Cmd{s.decklogCommand(append([]string{"remove", benchPackage, "--yes"}, flags...)...)}
		},
	}
}

var helmLoop = tool{
	name: "Helm loop",
	deploy: func(s *workspace) []*exec.Cmd {
		return s.helmEach("upgrade", "./chart", "--install", "--create-namespace", "--wait")
	},
	remove: func(s *workspace) []*exec.Cmd { return s.helmEach("uninstall", "--wait", "--cascade", "foreground") },
}

func (s *workspace) helmEach(verb string, args ...string) (all []*exec.Cmd) {
	for _, release := range s.releases {
		all = append(all, s.helmCommand(append([]string{verb, release, "--namespace", s.ns}, args...)...))
	}
	return all
}

var helmfile = tool{
	name:   "Helmfile",
	deploy: func(s *workspace) []*exec.Cmd { return s.helmfile("sync") },
	remove: func(s *workspace) []*exec.Cmd { return s.helmfile("destroy") },
}

func (s *workspace) helmfile(verb string) []*exec.Cmd {
	cmd := s.command(filepath.Join(s.peers, "helmfile"), verb, "--skip-deps")
	cmd.Env = append(cmd.Env, "HELMFILE_UPGRADE_NOTICE_DISABLED=1") // or it looks for a newer release
	return []*exec.Cmd{cmd}
}

// The stages of a cycle.
const (
	install = iota
	again
	remove
	stages
)

var stageNames = [stages]string{"install", "again, unchanged", "remove"}

// cycle is what each stage cost.
type cycle [stages]usage

func (t tool) cycle(s *workspace) (c cycle, err error) {
	for stage, commands := range [stages][]*exec.Cmd{t.deploy(s), t.deploy(s), t.remove(s)} {
		pods := len(s.releases)
		if stage == remove {
			pods = 0
		}
		c[stage], err = s.runAll(commands...)
		if err != nil {
			return c, err
		}
		if err := errors.Join(s.awaitDaemonExit(), s.awaitPods(pods)); err != nil {
			return c, err
		}
	}
	return c, nil
}

// compare runs each tool's cycle in turn, and returns each one's medians. A first round warms the caches and
// counts the requests, and is not timed.
func (b *bench) compare(ctx context.Context, charts int, image string, tools ...tool) ([]cycle, error) {
	all := make([][stages][]usage, len(tools))
	for round := range 1 + b.runs {
		for i, t := range tools {
			progress(fmt.Sprintf("%s, %d %s charts, round %d", t.name, charts, image, round))
			err := b.inWorkspace(ctx, charts, image, round == 0, func(s *workspace) error {
				c, err := t.cycle(s)
				for stage, u := range c {
					all[i][stage] = append(all[i][stage], u)
				}
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	medians := make([]cycle, len(tools))
	for i := range all {
		for stage, runs := range all[i] {
			medians[i][stage] = medianAfterCounting(runs)
		}
	}
	return medians, nil
}

// medianAfterCounting takes the requests of a first run, and the median cost of the others.
func medianAfterCounting(runs []usage) usage {
	u := medianUsage(runs[1:])
	u.requests = runs[0].requests
	return u
}

func deploySuite(ctx context.Context, b *bench) error {
	if b.peers == "" {
		return errors.New("-peers must name the folder that holds helm and helmfile")
	}
	few, err := b.compare(ctx, fewCharts, "ready", decklogWith(), helmLoop, helmfile)
	if err != nil {
		return err
	}
	for stage, factor := range [stages]float64{4, 15, 2} {
		work, peer, peersCost := stageNames[stage], helmfile.name, few[2][stage]
		if stage == remove { // Helmfile removes all at once, and does not see the pods gone
			peer, peersCost = helmLoop.name, few[1][stage]
		}
		b.table.add(row{work: work + ": " + helmLoop.name, median: few[1][stage]})
		b.table.add(row{work: work + ": " + helmfile.name, median: few[2][stage]})
		b.table.add(faster(work+": decklog, beside "+peer, few[0][stage], peersCost.wall, factor))
	}

	slow, err := b.compare(ctx, fewCharts, "slow", decklogWith("--parallel", fmt.Sprint(fewCharts)), helmfile)
	if err != nil {
		return err
	}
	limit := slowPod + 1500*time.Millisecond
	r := faster("install, slow pods: decklog --parallel", slow[0][install], slow[1][install].wall, 1)
	r.target, r.met = "ahead, and "+duration(limit), r.met && r.median.wall <= limit
	b.table.add(row{work: "install, slow pods: " + helmfile.name, median: slow[1][install]})
	b.table.add(r)
	b.table.add(row{work: "remove: decklog --parallel", median: slow[0][remove]})

	many, err := b.compare(ctx, manyCharts, "ready", decklogWith())
	if err != nil {
		return err
	}
	for stage, work := range stageNames {
		b.table.add(scales(fmt.Sprintf("%d charts, %s", manyCharts, work), many[0][stage], few[0][stage]))
	}
	return nil
}

func faster(work string, u usage, peer time.Duration, factor float64) row {
	ratio := peer.Seconds() / u.wall.Seconds()
	return row{work: work, median: u, ratio: fmt.Sprintf("%.1f x faster", ratio), target: fmt.Sprintf("%g x faster", factor), met: ratio >= factor}
}

func scales(work string, many, few usage) row {
	const factor, memory = mostGrowth, 300 * mebibyte
	ratio := many.wall.Seconds() / few.wall.Seconds()
	return row{
		work: work, median: many, ratio: fmt.Sprintf("%.1f x the time of %d", ratio, fewCharts),
		target: fmt.Sprintf("%d x, %s resident", factor, size(memory)), met: ratio <= factor && 0 < many.resident && many.resident < memory,
	}
}
