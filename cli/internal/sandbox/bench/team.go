package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/team"
)

// publishingAllowance is the most that publishing through the cluster may add to a command.
const publishingAllowance = 300 * time.Millisecond

// teamSuite measures a deploy that changes nothing, from a fresh home, with and without a team's stream. It is
// the shortest command that publishes, and so has the least time in which to do that in the background.
func teamSuite(ctx context.Context, b *bench) error {
	return b.inWorkspace(ctx, fewCharts, "ready", false, func(without *workspace) error {
		return b.inWorkspace(ctx, fewCharts, "ready", false, func(with *workspace) (err error) {
			progress("no-change deploys from fresh homes, with and without a team's stream")
			if _, err := with.runAll(without.decklogCommand("deploy", ".", "--no-daemon"), with.decklogCommand("deploy", ".", "--no-daemon")); err != nil {
				return err
			}
			daemon := with.decklogCommand("daemon", "--settle", "--team", "--home", filepath.Join(with.dir, "volume"))
			if err := errors.Join(with.createDaemonsObjects(), daemon.Start()); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()) }()
			if _, err := runExpecting(with.decklogCommand("ledger", "flush"), "NATS at pod"); err != nil {
				return err
			}
			return b.comparePublishing(without, with)
		})
	})
}

// comparePublishing has the two workspaces take turns, so that other load on the machine weighs on both alike.
func (b *bench) comparePublishing(without, with *workspace) error {
	var runs [2][]usage
	for range b.runs {
		for i, s := range []*workspace{without, with} {
			s.homes++
			u, err := runExpecting(s.decklogCommand("deploy", ".", "--no-daemon"), "unchanged")
			if err != nil {
				return err
			}
			runs[i] = append(runs[i], u)
		}
		if _, err := runExpecting(with.decklogCommand("status", benchPackage), "up to date at pod"); err != nil {
			return err
		}
	}
	alone, publishing := medianUsage(runs[0]), medianUsage(runs[1])
	added := publishing.wall - alone.wall
	b.table.add(row{work: "no-change deploy from a fresh home, without a team's stream", median: alone})
	b.table.add(row{
		work: "the same, publishing through the cluster", median: publishing,
		ratio: fmt.Sprintf("%+d ms", added.Milliseconds()), target: "+" + duration(publishingAllowance), met: added < publishingAllowance,
	})
	return nil
}

// createDaemonsObjects makes those of the daemon's chart by which a stream is found and reached.
func (s *workspace) createDaemonsObjects() error {
	core := s.client.CoreV1()
	_, err := core.Pods(s.ns).Create(s.ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "decklog-0", Labels: map[string]string{"app.kubernetes.io/name": "decklog"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "daemon", Image: "example.test/decklog:1"}}},
	}, metav1.CreateOptions{})
	for _, name := range []string{team.PublisherSecret, team.ReaderSecret} {
		_, secretErr := core.Secrets(s.ns).Create(s.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Name: name, Annotations: map[string]string{"decklog.dev/namespace": s.ns, "decklog.dev/pod": "decklog-0"},
		}}, metav1.CreateOptions{})
		err = errors.Join(err, secretErr)
	}
	return err
}
