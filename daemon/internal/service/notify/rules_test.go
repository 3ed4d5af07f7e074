package notify

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/webhook"
	"github.com/decklog/decklog/events"
)

const (
	succeeds  = events.ReasonDeployed
	unchanged = events.ReasonUnchanged
	fails     = events.ReasonChartFailed
)

func TestEachIncidentIsToldOnce(t *testing.T) {
	for name, c := range map[string]struct {
		successes bool
		happens   func(*world)
		want      []string
	}{
		"a failure that three ledgers have": {
			happens: func(w *world) { w.publish(w.runner.deploy(fails), w.daemon.adopt(w.runner), w.next.adopt(w.runner)) },
			want:    []string{"Failed 1 by runner-bot"},
		},
		"the runner's own end comes just after the adoption": {
			happens: func(w *world) {
				own := w.runner.deploy(fails)
				w.publish(w.daemon.adopt(w.runner), own)
			},
			want: []string{"Failed 1 by runner-bot"},
		},
		"the runner's own end comes long after it": {
			happens: func(w *world) {
				own := w.runner.deploy(fails)
				w.publish(w.daemon.adopt(w.runner))
				w.wait(time.Hour)
				w.publish(own)
			},
			want: []string{"Failed 1"},
		},
		"a runner that publishes nowhere": {
			happens: func(w *world) {
				w.runner.deploy(fails)
				w.publish(w.daemon.adopt(w.runner))
				w.wait(time.Hour)
				w.publish(w.next.adopt(w.runner))
			},
			want: []string{"Failed 1"},
		},
		"the same failure again": {
			happens: func(w *world) { w.publish(w.runner.deploy(fails), w.next.adopt(w.runner), w.next.deploy(fails)) },
			want:    []string{"Failed 1 by runner-bot", "Failed 2 by next-bot"},
		},
		"two failures of one generation, as the first never reached the secret": {
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds), w.next.adopt(w.runner), w.runner.deploy(fails), w.next.deploy(fails))
			},
			want: []string{"Failed 2 by runner-bot", "Failed 2 by next-bot"},
		},
		"a failure that is published after later successes": {
			happens: func(w *world) {
				late := slices.Concat(w.runner.deploy(fails), w.runner.deploy(succeeds))
				w.publish(w.daemon.adopt(w.runner), late)
			},
			want: []string{"Failed 1 by runner-bot"},
		},
		"a failure that fills a gap": {
			happens: func(w *world) {
				first, second := w.runner.deploy(fails), w.runner.deploy(succeeds)
				w.publish(first[:2], second, first[2:], first, second)
			},
			want: []string{"Failed 1 by runner-bot"},
		},
		"an end whose start the stream has lost": {
			happens: func(w *world) { w.publish(w.runner.deploy(fails)[2:]) },
			want:    []string{"Failed 0 by runner-bot"},
		},
		"a cancel": {
			happens: func(w *world) { w.publish(w.runner.deploy(events.ReasonCancelled), w.daemon.adopt(w.runner)) },
			want:    []string{"Cancelled 1 by runner-bot"},
		},
		"each failed removal": {
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds))
				for range 2 {
					w.publish(w.runner.start(events.OperationStarted{Kind: events.Remove}), w.runner.end(events.Failed, fails), w.daemon.adopt(w.runner))
				}
			},
			want: []string{"RemovalFailed 1 by runner-bot", "RemovalFailed 1 by runner-bot"},
		},
		"Zarf's failure, in a secret with the mark of a ledger": {
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds))
				w.publish(w.daemon.write("", events.RecordAdopted{
					Writer: events.ByZarf, Predecessor: events.Mark{Ledger: "runner", Head: w.runner.head},
					Record: events.Record{Phase: events.PhaseFailed, Generation: 2}, FirstDeployed: w.runner.state.FirstDeployed,
				}))
			},
			want: []string{"Failed 2 by zarf"},
		},
		"an interruption that is adopted, settled, recorded, adopted again and ended late": {
			happens: func(w *world) {
				w.publish(w.runner.beginDeploy(), w.daemon.adopt(w.runner), w.daemon.settle(events.Succeeded))
				w.publish(w.daemon.write("", events.InterruptionRecorded{Operation: w.runner.operation()}), w.next.adopt(w.daemon))
				w.wait(time.Hour)
				w.publish(w.runner.end(events.Failed, events.ReasonSuperseded))
			},
			want: []string{"Interrupted 1 by runner-bot"},
		},
		"an interruption that a silent job has settled": {
			happens: func(w *world) {
				w.publish(w.runner.beginDeploy())
				w.next.adopt(w.runner)
				w.next.settle(events.Succeeded)
				w.publish(w.daemon.adopt(w.next), w.daemon.write("", events.InterruptionRecorded{Operation: w.runner.operation()}))
			},
			want: []string{"Interrupted 1"},
		},
		"an interruption that never reached the secret": {
			happens: func(w *world) {
				w.publish(w.runner.beginDeploy(), w.daemon.write("", events.InterruptionRecorded{Operation: w.runner.operation()}))
			},
			want: []string{"Interrupted 1 by runner-bot"},
		},
		"a settling that fails again and again, and then succeeds": {
			happens: func(w *world) {
				w.publish(w.runner.beginDeploy(), w.daemon.adopt(w.runner))
				w.publish(w.daemon.settle(events.Failed), w.daemon.settle(events.Failed), w.daemon.settle(events.Succeeded))
			},
			want: []string{"Interrupted 1 by runner-bot", "Interrupted 1 by runner-bot"},
		},
		"a policy that the daemon fails to carry out, and the next job does": {
			happens: func(w *world) {
				w.runner.beginDeploy()
				w.runner.owe()
				w.publish(w.daemon.adopt(w.runner), w.daemon.settle(events.Succeeded), w.daemon.rollBack(events.Failed), w.daemon.rollBack(events.Failed))
				w.publish(w.next.adopt(w.daemon), w.next.rollBack(events.Succeeded), w.daemon.adopt(w.next))
			},
			want: []string{"Interrupted 1 by runner-bot", "Interrupted 1 by runner-bot"},
		},
		"a removal that its own home has finished after a crash": {
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds), w.runner.start(events.OperationStarted{Kind: events.Remove}))
				w.publish(w.runner.write(w.runner.operation(), events.OperationResumed{}), w.runner.end(events.Succeeded, events.ReasonRemoved))
			},
			want: []string{"Interrupted 1 by runner-bot"},
		},
		"a burst of drift, which a second home finds too": {
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds), w.daemon.adopt(w.runner), w.daemon.drift(strings.Fields("a b c d e f g h i j a")...))
				w.wait(time.Hour)
				w.publish(w.next.adopt(w.runner), w.next.drift("a", "b"))
			},
			want: []string{"Drifted 1 of 10"},
		},
		"drift that a deploy has left": {
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds), w.runner.drift("a"))
				w.wait(time.Hour)
				w.publish(w.runner.deploy(succeeds), w.runner.drift("a"))
			},
			want: []string{"Drifted 1 of 1"},
		},
		"drift that comes back": {
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds), w.runner.drift("a"))
				w.wait(time.Hour)
				w.publish(w.runner.clear("a"), w.runner.drift("a"))
			},
			want: []string{"Drifted 1 of 1", "Drifted 1 of 1"},
		},
		"drift comes before the failure that followed it": {
			happens: func(w *world) { w.publish(w.runner.deploy(succeeds), w.runner.drift("a"), w.runner.deploy(fails)) },
			want:    []string{"Drifted 1 of 1", "Failed 2 by runner-bot"},
		},
		"no success by default": {
			happens: func(w *world) { w.publish(w.runner.deploy(succeeds), w.daemon.adopt(w.runner)) },
		},
		"successes that changed something": {
			successes: true,
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds), w.daemon.adopt(w.runner), w.runner.deploy(unchanged), w.daemon.adopt(w.runner))
			},
			want: []string{"Succeeded 1 by runner-bot"},
		},
		"successes of a runner that publishes nowhere": {
			successes: true,
			happens: func(w *world) {
				for _, outcome := range []events.Reason{succeeds, unchanged, succeeds} {
					w.runner.deploy(outcome)
					w.publish(w.daemon.adopt(w.runner), w.next.adopt(w.runner))
				}
			},
			want: []string{"Succeeded 1", "Succeeded 3"},
		},
		"an old failure, which the next job adopts": {
			happens: func(w *world) {
				w.hadBefore(w.runner.deploy(fails))
				w.publish(w.next.adopt(w.runner), w.next.deploy(fails))
			},
			want: []string{"Failed 2 by next-bot"},
		},
		"a home publishes its old failures": {
			happens: func(w *world) {
				old := slices.Concat(w.runner.deploy(fails), w.runner.drift("a"), w.runner.deploy(fails))
				w.hadBefore(w.daemon.adopt(w.runner))
				w.publish(old, w.next.adopt(w.runner), w.runner.deploy(fails))
			},
			want: []string{"Failed 3 by runner-bot"},
		},
		"an old interruption is put on record": {
			happens: func(w *world) {
				w.hadBefore(w.runner.beginDeploy(), w.daemon.adopt(w.runner), w.daemon.settle(events.Succeeded))
				w.publish(w.daemon.write("", events.InterruptionRecorded{Operation: w.runner.operation()}))
			},
		},
		"an operation that was under way at the first start": {
			happens: func(w *world) {
				w.hadBefore(w.runner.beginDeploy(), w.next.adopt(w.runner))
				w.publish(w.daemon.adopt(w.runner), w.daemon.settle(events.Succeeded))
			},
			want: []string{"Interrupted 1 by runner-bot"},
		},
		"a restored ledger": {
			happens: func(w *world) {
				w.publish(w.runner.deploy(succeeds))
				parent := events.Mark{Ledger: "runner", Head: w.runner.head}
				w.runner.id = "restored"
				own := slices.Concat(w.runner.write("", events.LedgerRestored{Parent: parent}), w.runner.deploy(fails))
				w.publish(w.daemon.adopt(w.runner))
				w.wait(time.Hour)
				w.publish(own)
			},
			want: []string{"Failed 2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.successes)
			c.happens(w)
			w.wait(time.Hour)
			assert.Equal(t, c.want, gist(queued(t, w.store)))
		})
	}
}

func TestMessageOfAFailure(t *testing.T) {
	w := newWorld(t, false)
	w.publish(w.runner.deploy(fails))
	assert.Equal(t, []webhook.Message{{
		Ledger: "runner", Seq: 3, Time: w.runner.clock, Topic: webhook.Failed, Key: shop, ClusterName: "prod", Generation: 1,
		Operation: "runner-1", Kind: events.Deploy, By: "runner-bot", CIRun: "https://ci.example/runner-1",
		Reason: fails, Cause: "because ChartFailed", Next: []string{"Failed in prod"},
	}}, queued(t, w.store))
}

func TestInterruptionSaysThatThePolicyWasCarriedOut(t *testing.T) {
	w := newWorld(t, true)
	w.runner.beginDeploy()
	w.runner.owe()
	w.publish(w.daemon.adopt(w.runner), w.daemon.settle(events.Succeeded), w.daemon.rollBack(events.Succeeded))
	w.wait(time.Hour)
	told := queued(t, w.store)
	require.Equal(t, []string{"Interrupted 1 by runner-bot"}, gist(told))
	assert.Equal(t, "root@daemon (daemon) settled it and rolled it back", told[0].Settling)
}

func TestInterruptionWaitsForTheSettlerForATime(t *testing.T) {
	w := newWorld(t, false)
	w.publish(w.runner.beginDeploy(), w.daemon.adopt(w.runner), w.daemon.start(events.OperationStarted{Kind: events.Settle, Settles: "runner-1"}))
	w.wait(settlingWait / 2)
	require.Empty(t, queued(t, w.store))
	w.wait(settlingWait)
	w.publish(w.daemon.end(events.Succeeded, events.ReasonSettled))
	w.wait(finisherWait)
	told := queued(t, w.store)
	require.Len(t, told, 2)
	assert.Contains(t, told[0].Settling, "root@daemon (daemon) is still at work")
	assert.Contains(t, told[1].Settling, "root@daemon (daemon) settled it")
	assert.Equal(t, "https://ci.example/runner-1", told[1].CIRun)
	assert.NotEqual(t, told[0].ID(), told[1].ID())
}

func TestEndlessDriftIsStillToldAndRestoredDriftNeedsNoCommand(t *testing.T) {
	w := newWorld(t, false)
	w.publish(w.runner.deploy(succeeds))
	for began := w.now; w.now.Sub(began) < driftWait; w.wait(driftQuiet / 2) {
		require.Empty(t, queued(t, w.store))
		w.publish(w.runner.drift("a"), w.runner.clear("a"))
	}
	w.wait(time.Second)
	told := queued(t, w.store)
	require.Equal(t, []string{"Drifted 1 of 1"}, gist(told))
	assert.Contains(t, told[0].Cause, "restored")
	assert.Empty(t, told[0].Next)
}

func TestRunsOfReadEventsJoin(t *testing.T) {
	var l ledgerState
	for _, seq := range []uint64{5, 1, 2, 9, 4, 3} {
		require.False(t, l.hasRead(seq))
		l.noteRead(seq)
	}
	assert.Equal(t, [][2]uint64{{1, 5}, {9, 9}}, l.Runs)
}

func TestClustersThatShareASecondAreToldApart(t *testing.T) {
	second := time.Unix(1e9, 0)
	one, other := events.Target{UID: "one"}, events.Target{UID: "other"}
	assert.NotEqual(t, lifeOf(shop, second, one), lifeOf(shop, second, other))
	fromInside := shop
	fromInside.Cluster = "c2"
	assert.Equal(t, lifeOf(shop, second.Add(1), one), lifeOf(fromInside, second.Add(1), events.Target{}))
}
