package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// followedPackages is the smaller number of packages that a settling daemon serves, and followedChanges how many it sees change.
const followedPackages, followedChanges = 20, 20

// compareFollowing adds what the same changes cost `daemon --settle` among some packages and among ten times as many.
func (b *bench) compareFollowing(ctx context.Context) error {
	var costs [2]usage
	for i, packages := range []int{followedPackages, 10 * followedPackages} {
		progress(fmt.Sprintf("daemon --settle, %d packages", packages))
		err := b.inWorkspace(ctx, 0, "", false, func(s *workspace) (err error) {
			costs[i], err = s.follow(packages)
			return err
		})
		if err != nil {
			return err
		}
	}
	const most = 2
	ratio := costs[1].cpu.Seconds() / costs[0].cpu.Seconds()
	b.table.add(row{
		work: fmt.Sprintf("daemon --settle, %d changes among %d packages", followedChanges, 10*followedPackages), median: costs[1],
		ratio: fmt.Sprintf("%.1f x the CPU among %d", ratio, followedPackages), target: fmt.Sprintf("%d x", most), met: ratio <= most,
	})
	return nil
}

// follow has a daemon record some packages, and returns the CPU that it then takes over changes to one of them.
func (s *workspace) follow(packages int) (u usage, err error) {
	home, err := operation.OpenHome(s.ctx, s.home())
	if err != nil {
		return u, err
	}
	if _, err := s.client.CoreV1().Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}}, metav1.CreateOptions{}); err != nil {
		return u, err
	}
	secrets := s.client.CoreV1().Secrets(s.ns)
	for i := range packages {
		written, err := s.packageSecret(packageName(i), 1)
		if err == nil {
			_, err = secrets.Create(s.ctx, written, metav1.CreateOptions{})
		}
		if err != nil {
			return u, err
		}
	}
	daemon := s.decklogCommand("daemon", "--settle")
	if err := daemon.Start(); err != nil {
		return u, err
	}
	defer func() { err = errors.Join(err, daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()) }()
	awaitGenerations := func(total int) error {
		return s.await("the daemon to record the packages", func() (bool, error) {
			known, err := home.Summaries(s.ctx, projector.Filter{})
			sum := 0
			for _, p := range known {
				sum += p.Generation
			}
			return sum == total, err
		})
	}
	if err := awaitGenerations(packages); err != nil {
		return u, err
	}

	began := time.Now()
	before, err := timeOnCPU(daemon.Process.Pid)
	for change := 1; change <= followedChanges && err == nil; change++ {
		var written *corev1.Secret
		if written, err = s.packageSecret(packageName(0), 1+change); err != nil {
			break
		}
		if _, err = secrets.Update(s.ctx, written, metav1.UpdateOptions{}); err == nil {
			err = awaitGenerations(packages + change)
		}
	}
	after, cpuErr := timeOnCPU(daemon.Process.Pid)
	u = usage{wall: time.Since(began), cpu: after - before}
	u.sample(daemon.Process.Pid)
	return u, errors.Join(err, cpuErr)
}

// packageSecret returns a secret that names no ledger, and so passes for Zarf's.
func (s *workspace) packageSecret(name string, generation int) (*corev1.Secret, error) {
	key := events.Key{StateNamespace: s.ns, Package: name}
	return secret.Encode(&projector.Package{
		Key: key, Record: events.Record{Generation: generation}, Definition: newGenerator(key, events.Target{}, 0).definition("1.0.0"),
	})
}
