package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/filelock"
)

// footprint is what a process holds on to. The heap is as large as the
// collector lets it grow, which is twice what was live at its last run.
type footprint struct{ goroutines, descriptors, heap float64 }

func (p *process) footprint() footprint {
	metrics := p.get("/metrics")
	read := func(name string) float64 {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(metrics)[1], 64)
		require.NoError(p.e, err)
		return value
	}
	return footprint{read("go_goroutines"), read("process_open_fds"), read("go_memstats_next_gc_bytes")}
}

// least takes out of two looks what the looking itself was using.
func (f footprint) least(other footprint) footprint {
	return footprint{min(f.goroutines, other.goroutines), min(f.descriptors, other.descriptors), min(f.heap, other.heap)}
}

// orphanage makes the operations that a daemon is to serve.
type orphanage struct {
	*env
	home *operation.Home
	// openings holds, for each package, the events of a deploy that was killed at its first step.
	openings []events.Event
	made     int
}

func (e *env) orphanage(packages int) *orphanage {
	var deploys []*process
	for i := range packages {
		name := fmt.Sprint("app", i)
		deploys = append(deploys, e.start("deploy", e.source(name, app(name, "gated"))))
	}
	for _, deploy := range deploys {
		deploy.awaitSaying("waiting for Deployment").kill()
	}
	home, err := operation.OpenHome(e.Context(), e.home)
	require.NoError(e, err)
	return &orphanage{env: e, home: home, made: packages, openings: slices.DeleteFunc(e.history(), func(event events.Event) bool {
		return event.Type != events.TypeOperationStarted && event.Type != events.TypeStepStarted
	})}
}

// abandonAll leaves each package as one more killed deploy would, unless some is unfinished still.
func (o *orphanage) abandonAll() bool {
	if !o.atRest() {
		return false
	}
	locks, _ := filepath.Glob(filepath.Join(o.home.Dir, "run", strings.Repeat("?", 16)+".lock"))
	for _, path := range locks {
		lock, err := filelock.Acquire(o.Context(), path, filelock.Exclusive)
		require.NoError(o, err)
		defer lock.Release()
	}
	for i, event := range o.openings {
		o.openings[i].Operation = fmt.Sprint(event.Package, "-", o.made)
	}
	_, err := o.home.Ledger.Append(o.Context(), func(*ledger.View) ([]events.Event, error) { return o.openings, nil })
	require.NoError(o, err)
	o.made += len(locks)
	return true
}

func TestDaemonEndsAThousandOperationsAsItBegan(t *testing.T) {
	const packages, warmUp, operations, heapSlack = 5, 30, 1000, 2 << 20
	e := newEnv(t).withoutDaemon()
	e.lifetime = 10 * patience
	orphans := e.orphanage(packages)
	service := e.daemon("--listen", "127.0.0.1:0")
	serve := func(count int) {
		for range count / packages {
			e.await("the daemon to end some operations", orphans.abandonAll)
		}
		service.awaitMetrics("decklog_operations_open 0\n", "decklog_mirror_lag_events 0\n", fmt.Sprintf("decklog_operations_resumed_total %d\n", orphans.made))
	}

	serve(warmUp)
	before := service.footprint()
	for range 30 {
		before = before.least(service.footprint())
	}
	serve(operations)
	after := service.footprint()
	defer func() { t.Logf("before %+v, after %+v", before, after) }()
	e.await("the daemon to be as it was", func() bool {
		after = after.least(service.footprint())
		return after.goroutines <= before.goroutines && after.descriptors <= before.descriptors && after.heap <= before.heap+heapSlack
	})
}
