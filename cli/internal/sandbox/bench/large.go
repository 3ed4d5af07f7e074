package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	manyObjects   = 2000
	objectsMemory = 200 * mebibyte
)

// largeSuite runs one large chart with CRDs, and one of many objects, beside Helm.
func largeSuite(ctx context.Context, b *bench) error {
	chart, err := b.largeChart()
	if err != nil {
		return err
	}
	own, helm, err := b.compareChart(ctx, b.runs, chart, func(*workspace) error { return nil })
	if err != nil {
		return err
	}
	b.table.add(row{work: "install with CRDs and hooks: Helm", median: helm[install]})
	b.table.add(faster("install with CRDs and hooks: decklog", own[install], helm[install].wall, 2))

	own, helm, err = b.compareChart(ctx, 1, []string{"./chart"}, func(s *workspace) error { return s.padCharts(manyObjects) })
	if err != nil {
		return err
	}
	for stage, name := range stageNames {
		work, resident := fmt.Sprintf("%d objects, %s", manyObjects, name), own[stage].resident
		b.table.add(row{work: work + ": Helm", median: helm[stage]})
		b.table.add(row{
			work: work + ": decklog", median: own[stage],
			target: size(objectsMemory) + " resident, and under Helm", met: 0 < resident && resident < min(objectsMemory, helm[stage].resident),
		})
	}
	return nil
}

// compareChart returns the medians of decklog and of Helm, which take turns with one chart on a cluster without its CRDs.
func (b *bench) compareChart(ctx context.Context, runs int, chart []string, prepare func(*workspace) error) (own, helm cycle, err error) {
	commands := []func(*workspace) [stages]*exec.Cmd{
		func(s *workspace) [stages]*exec.Cmd {
			deploy := append([]string{"install", "-n", s.ns, "--create-namespace", "--wait", benchPackage}, chart...)
			return [...]*exec.Cmd{s.decklogCommand(deploy...), s.decklogCommand(deploy...), s.decklogCommand("remove", benchPackage, "--yes")}
		},
		func(s *workspace) [stages]*exec.Cmd {
			deploy := append([]string{"upgrade", "--install", "-n", s.ns, "--create-namespace", "--wait", benchPackage}, chart...)
			return [...]*exec.Cmd{s.helmCommand(deploy...), s.helmCommand(deploy...), s.helmCommand("uninstall", benchPackage, "-n", s.ns, "--wait")}
		},
	}
	var all [2][stages][]usage
	for round := range runs {
		for i, commandsIn := range commands {
			progress(fmt.Sprintf("%s, tool %d, round %d", filepath.Base(chart[0]), i+1, round+1))
			err := b.inWorkspace(ctx, 0, "ready", false, func(s *workspace) error {
				if err := prepare(s); err != nil {
					return err
				}
				for stage, cmd := range commandsIn(s) {
					u, err := s.runAll(cmd)
					if err := errors.Join(err, s.awaitDaemonExit()); err != nil {
						return err
					}
					all[i][stage] = append(all[i][stage], u)
				}
				return s.deleteCRDs()
			})
			if err != nil {
				return own, helm, err
			}
		}
	}
	for stage := range stages {
		own[stage], helm[stage] = medianUsage(all[0][stage]), medianUsage(all[1][stage])
	}
	return own, helm, nil
}

func (s *workspace) deleteCRDs() error {
	crds := apiextensions.NewForConfigOrDie(s.sandbox.Config).ApiextensionsV1().CustomResourceDefinitions()
	if err := crds.DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	return s.await("the CRDs to go", func() (bool, error) {
		left, err := crds.List(s.ctx, metav1.ListOptions{Limit: 1})
		return err == nil && len(left.Items) == 0, err
	})
}
