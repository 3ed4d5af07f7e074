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
	var medians [2]usage
	for i, work := range []string{"without a team's stream", "through the cluster"} {
		progress("no-change deploy from a fresh home, " + work)
		err := b.inWorkspace(ctx, fewCharts, "ready", false, func(s *workspace) (err error) {
			medians[i], err = s.redeployFromFreshHomes(i > 0)
			return err
		})
		if err != nil {
			return err
		}
	}
	added := medians[1].wall - medians[0].wall
	b.table.add(row{work: "no-change deploy from a fresh home, without a team's stream", median: medians[0]})
	b.table.add(row{
		work: "the same, publishing through the cluster", median: medians[1],
		ratio: fmt.Sprintf("%+d ms", added.Milliseconds()), target: "+" + duration(publishingAllowance), met: added < publishingAllowance,
	})
	return nil
}

func (s *workspace) redeployFromFreshHomes(withStream bool) (median usage, err error) {
	if _, err := s.runAll(s.decklogCommand("deploy", ".", "--no-daemon")); err != nil {
		return median, err
	}
	if withStream {
		daemon := s.decklogCommand("daemon", "--settle", "--team", "--home", filepath.Join(s.dir, "volume"))
		if err := errors.Join(s.createDaemonsObjects(), daemon.Start()); err != nil {
			return median, err
		}
		defer func() { err = errors.Join(err, daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()) }()
		if _, err := runExpecting(s.decklogCommand("ledger", "flush"), "NATS at pod"); err != nil {
			return median, err
		}
	}
	all := make([]usage, s.runs)
	for i := range all {
		s.homes++
		if all[i], err = runExpecting(s.decklogCommand("deploy", ".", "--no-daemon"), "unchanged"); err != nil {
			return median, err
		}
		if withStream {
			if _, err := runExpecting(s.decklogCommand("status", benchPackage), "up to date at pod"); err != nil {
				return median, err
			}
		}
	}
	return medianUsage(all), nil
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
