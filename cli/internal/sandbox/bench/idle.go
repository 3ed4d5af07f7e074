package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

const (
	// startupTime is how long a daemon gets to start, and idleSpan how long it is then measured.
	startupTime, idleSpan = 20 * time.Second, time.Minute
	// idleShare is the most of a core that it may use.
	idleShare = 0.01
	// idleObjects is how many objects it observes, and idleMemory the most that it may have resident.
	idleObjects, idleMemory = 2000, 150 * mebibyte
)

func idleSuite(ctx context.Context, b *bench) error {
	if err := b.compareFollowing(ctx); err != nil {
		return err
	}
	progress("idle daemon")
	return b.inWorkspace(ctx, fewCharts, "ready", true, func(s *workspace) error {
		if err := s.padCharts(idleObjects / fewCharts); err != nil {
			return err
		}
		if _, err := s.runAll(s.decklogCommand("deploy", ".", "--no-daemon")); err != nil {
			return err
		}
		daemon := s.decklogCommand("daemon", "--observe="+s.ns)
		if err := daemon.Start(); err != nil {
			return err
		}
		u, err := s.watchIdle(daemon.Process.Pid)
		if err == nil {
			err = s.timeDrift()
		}
		if err := errors.Join(err, daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()); err != nil {
			return err
		}
		share := u.cpu.Seconds() / u.wall.Seconds()
		b.table.add(row{
			work: fmt.Sprintf("idle daemon, %d objects", idleObjects), median: u, ratio: fmt.Sprintf("%.2f%% of a core, %d requests", 100*share, u.requests),
			target: fmt.Sprintf("%g%%, no polling, %s resident", 100*idleShare, size(idleMemory)),
			met:    share < idleShare && u.requests == 0 && 0 < u.resident && u.resident < idleMemory,
		})
		_, err = s.runAll(decklogWith().remove(s)...)
		return err
	})
}

// padCharts adds ConfigMaps of 1 KiB until each chart has a number of objects.
func (s *workspace) padCharts(objects int) error {
	template := fmt.Sprintf(`{{ range until %d }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $.Release.Name }}-{{ . }} }, data: {text: {{ repeat 1024 "x" }} } }
{{ end }}`, objects-strings.Count(chartTemplate, "\nkind: "))
	return os.WriteFile(filepath.Join(s.dir, "chart", "templates", "more.yaml"), []byte(template), 0o600)
}

// timeDrift edits an object of another release in each run, and times until the daemon has that on record.
func (s *workspace) timeDrift() error {
	home, err := operation.OpenHome(s.ctx, s.home())
	if err != nil {
		return err
	}
	edited := 0
	return s.measure("edit to drift on record", target{wall: 2 * time.Second}, func() (usage, error) {
		last, err := home.Ledger.Last(s.ctx)
		if err != nil {
			return usage{}, err
		}
		name, began := fmt.Sprintf("%s-%d", s.releases[edited%fewCharts], edited/fewCharts), time.Now()
		edited++
		if _, err := s.client.CoreV1().ConfigMaps(s.ns).Patch(s.ctx, name, types.MergePatchType, []byte(`{"data":{"text":"edited"}}`), metav1.PatchOptions{}); err != nil {
			return usage{}, err
		}
		ctx, cancel := context.WithTimeout(s.ctx, waitTimeout)
		defer cancel()
		for _, err := range home.Ledger.Follow(ctx, ledger.Query{After: last.Head.Seq, Type: events.TypeDriftFound}) {
			return usage{wall: time.Since(began)}, err
		}
		return usage{}, errors.New("the daemon recorded no drift")
	})
}

func (s *workspace) watchIdle(pid int) (u usage, err error) {
	var readings [2]usage
	for i, span := range []time.Duration{startupTime, idleSpan} {
		select {
		case <-time.After(span):
		case <-s.ctx.Done():
			return u, s.ctx.Err()
		}
		readings[i].requests = s.requests.Load()
		readings[i].cpu, err = timeOnCPU(pid)
		if err != nil {
			return u, err
		}
	}
	u = usage{wall: idleSpan, cpu: readings[1].cpu - readings[0].cpu, requests: readings[1].requests - readings[0].requests}
	u.sample(pid)
	return u, nil
}

// timeOnCPU adds up the scheduler's own count for each thread, which is finer than clock ticks.
func timeOnCPU(pid int) (total time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	if len(threads) == 0 {
		return 0, fmt.Errorf("/proc has no schedstat for process %d", pid)
	}
	for _, path := range threads {
		var ran time.Duration
		text, err := os.ReadFile(path)
		if err == nil {
			_, err = fmt.Sscan(string(text), &ran)
		}
		if err != nil {
			return 0, err
		}
		total += ran
	}
	return total, nil
}
