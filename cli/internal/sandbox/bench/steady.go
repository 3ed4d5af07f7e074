package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// revisions is the length of the history that Helm and decklog keep by default.
const revisions = 10

// The stages of a release's life.
const (
	lifeInstall = iota
	lifeYoung
	lifeChanged
	lifeUnchanged
	lifeRemove
	lifeStages
)

// life is what each stage cost.
type life [lifeStages]usage

// releaser is a way to deploy one chart and to remove it.
type releaser struct {
	name    string
	command func(s *workspace, args ...string) *exec.Cmd
	// The release's name follows these arguments.
	deploy, remove []string
}

var releasers = []releaser{
	{"decklog", (*workspace).decklogCommand, []string{"install"}, []string{"remove", "--yes"}},
	{"Helm", (*workspace).helmCommand, []string{"upgrade", "--install"}, []string{"uninstall"}},
}

// steadySuite times a large chart's everyday deploys beside Helm: with ten revisions, and each from a new home as in a CI job.
func steadySuite(ctx context.Context, b *bench) error {
	chart, err := b.largeChart()
	if err != nil {
		return err
	}
	// The first round installs the CRDs and counts the requests, and is not timed.
	all := make([][lifeStages][]usage, len(releasers))
	for round := range 1 + b.runs {
		for i, r := range releasers {
			progress(fmt.Sprintf("%s, a release's life, round %d", r.name, round))
			err := b.inWorkspace(ctx, 0, "ready", round == 0, func(s *workspace) error {
				costs, err := r.live(s, chart)
				for stage, u := range costs {
					all[i][stage] = append(all[i][stage], u)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	var own, helm life
	for stage := range lifeStages {
		own[stage], helm[stage] = medianAfterCounting(all[0][stage]), medianAfterCounting(all[1][stage])
	}
	b.addLives(own, helm)
	return b.inWorkspace(ctx, 0, "ready", false, (*workspace).deleteCRDs)
}

func (b *bench) addLives(own, helm life) {
	for _, line := range []struct {
		stage  int
		work   string
		factor float64
	}{
		{lifeUnchanged, "ten revisions, unchanged", 6},
		{lifeChanged, "ten revisions, one field changed", 3},
		{lifeRemove, "ten revisions, remove", 2},
		{lifeInstall, "install, CRDs present", 3},
	} {
		b.table.add(row{work: line.work + ": Helm", median: helm[line.stage]})
		b.table.add(faster(line.work+": decklog", own[line.stage], helm[line.stage].wall, line.factor))
	}
	const most = 1.3
	ratio := own[lifeUnchanged].cpu.Seconds() / own[lifeYoung].cpu.Seconds()
	b.table.add(row{
		work: "one revision, unchanged: decklog", median: own[lifeYoung],
		ratio: fmt.Sprintf("ten take %.2f x the CPU", ratio), target: fmt.Sprintf("%g x", most), met: ratio <= most,
	})
}

// live takes a release from its install, through a full history, to its removal.
func (r releaser) live(s *workspace, chart []string) (costs life, err error) {
	job := func(verb []string, args ...string) (u usage) {
		if err == nil {
			u, err = s.runAll(r.command(s, slices.Concat(verb, []string{benchPackage, "-n", s.ns}, args)...))
			err = errors.Join(err, s.awaitDaemonExit())
			s.homes++
		}
		return u
	}
	deploy := func(version int) usage {
		return job(r.deploy, slices.Concat(chart, []string{"--create-namespace", "--no-hooks", "--set-string", fmt.Sprintf(s.field, version)})...)
	}
	costs[lifeInstall] = deploy(1)
	if err == nil {
		err = s.awaitWorkloads() // a release that is not ready is not unchanged
	}
	costs[lifeYoung] = deploy(1)
	for version := 2; version <= revisions; version++ {
		deploy(version)
	}
	costs[lifeChanged] = deploy(revisions + 1)
	costs[lifeUnchanged] = deploy(revisions + 1)
	costs[lifeRemove] = job(r.remove)
	if err == nil {
		err = s.awaitPods(0)
	}
	return costs, err
}

// largeChart returns the arguments that name the user's chart and its values, or else a generated chart.
func (b *bench) largeChart() ([]string, error) {
	if b.peers == "" {
		return nil, errors.New("-peers must name the folder that holds helm")
	}
	if b.chart == "" {
		chart := filepath.Join(b.dir, "large")
		return []string{chart}, writeLargeChart(chart)
	}
	chart, err := filepath.Abs(b.chart)
	if b.values == "" {
		return []string{chart}, err
	}
	values, valuesErr := filepath.Abs(b.values)
	return []string{chart, "--values", values}, errors.Join(err, valuesErr)
}
