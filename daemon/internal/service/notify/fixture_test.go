package notify

import (
	"fmt"
	"iter"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/webhook"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

var (
	shop    = events.Key{Cluster: "c1", StateNamespace: "zarf", Package: "shop"}
	web     = events.Release{Namespace: "shop", Name: "web"}
	applyIt = events.StepRef{ID: "web/apply", Kind: events.StepApply, Component: "web", Release: web}
)

// home writes the events of one ledger on the package shop.
type home struct {
	t     *testing.T
	id    string
	actor events.Actor
	// clock is the machine's, which is wrong by years.
	clock      time.Time
	head       events.Head
	state      projector.Package
	operations int
}

func newHome(t *testing.T, id string) *home {
	return &home{
		t: t, id: id, actor: events.Actor{User: "root", Host: id, Person: id + "-bot", Daemon: id == "daemon"},
		clock: time.Date(1990+int(id[0])%50, 1, 1, 0, 0, 0, 1, time.UTC),
	}
}

func (h *home) operation() string { return fmt.Sprint(h.id, "-", h.operations) }

func (h *home) write(operation string, payloads ...events.Payload) (written []events.Event) {
	for _, payload := range payloads {
		h.clock = h.clock.Add(time.Second)
		e, err := events.New(shop, operation, h.actor, payload)
		require.NoError(h.t, err)
		e, err = e.Seal(h.id, h.head, h.clock)
		require.NoError(h.t, err)
		require.NoError(h.t, h.state.Apply(e))
		h.head = e.Head()
		written = append(written, e)
	}
	return written
}

func (h *home) start(s events.OperationStarted) []events.Event {
	h.operations++
	s.Target, s.Origin = events.Target{Context: "prod"}, events.Origin{CIRun: "https://ci.example/" + h.operation()}
	return h.write(h.operation(), s)
}

func (h *home) beginDeploy() []events.Event {
	step := events.Step{StepRef: applyIt}
	started := h.start(events.OperationStarted{Kind: events.Deploy, Generation: h.state.Generation + 1, Steps: []events.Step{step}, Deploys: []string{"web"}})
	var found events.Found
	if _, chart := h.state.Chart(web); chart != nil {
		found.Latest = chart.Revision
	}
	return append(started, h.write(h.operation(), events.StepStarted{Step: step, Try: 1, Found: found})...)
}

// deploy runs one to its end. It succeeds for the reasons Deployed and Unchanged.
func (h *home) deploy(reason events.Reason) []events.Event {
	all := h.beginDeploy()
	revision := events.Revision{Number: h.state.Generation, UID: h.operation()}
	switch reason {
	case events.ReasonUnchanged:
		all = append(all, h.write(h.operation(), events.StepFinished{StepRef: applyIt, Try: 1, Outcome: events.Skipped, Reason: reason})...)
	case events.ReasonDeployed:
		all = append(all, h.write(h.operation(), events.ReleaseStatusChanged{StepRef: applyIt, Revision: revision, Status: "deployed"},
			events.StepFinished{StepRef: applyIt, Try: 1, Outcome: events.Succeeded, Revision: revision})...)
	default:
		return append(all, h.end(events.Failed, reason)...)
	}
	return append(all, h.end(events.Succeeded, events.ReasonDeployed)...)
}

func (h *home) end(outcome events.Outcome, reason events.Reason) []events.Event {
	return h.write(h.operation(), events.OperationFinished{Outcome: outcome, Reason: reason, Message: "because " + string(reason)})
}

// adopt reads the package secret that another home has written.
func (h *home) adopt(writer *home) []events.Event {
	p, abandoned := writer.state, writer.state.Abandoned
	if p.Open() {
		abandoned = p.Operation.ID
		p.Components = nil
		p.Interrupt("it stopped without ending", h.clock)
	}
	return h.write("", events.RecordAdopted{
		Writer: "ledger " + writer.id, Predecessor: events.Mark{Ledger: p.Ledger, Head: p.Head},
		Record: p.Record, FirstDeployed: p.FirstDeployed, Abandoned: abandoned,
	})
}

func (h *home) settle(outcome events.Outcome) []events.Event {
	return append(h.start(events.OperationStarted{Kind: events.Settle, Settles: h.state.Abandoned}), h.end(outcome, events.ReasonSettled)...)
}

// owe makes the package's record say that an interrupted deploy has a policy to carry out.
func (h *home) owe() {
	h.state.Handover = &events.Handover{Operation: h.operation(), Kind: events.Deploy, Actor: h.actor}
}

func (h *home) rollBack(outcome events.Outcome) []events.Event {
	started := h.start(events.OperationStarted{Kind: events.Settle, Finishes: &events.Finishing{Handover: *h.state.Handover}})
	failed := outcome == events.Failed
	return append(started, h.write(h.operation(), events.ReleaseStatusChanged{}, events.OperationFinished{Outcome: outcome, Undone: !failed, HandsOver: failed})...)
}

func edited(name string) events.Drift {
	return events.Drift{Kind: events.DriftEdited, Release: web, Object: events.Object{Kind: "ConfigMap", Name: name}, Edits: []events.Edit{{Path: "data.a", Time: time.Unix(1e9, 0)}}}
}

func (h *home) drift(names ...string) (written []events.Event) {
	for _, name := range names {
		written = append(written, h.write("", events.DriftFound{Drift: edited(name)})...)
	}
	return written
}

func (h *home) clear(name string) []events.Event {
	return h.write("", events.DriftCleared{Release: web, Object: edited(name).Object})
}

// world is a reader with a stream in memory, and some homes that may publish there.
type world struct {
	t                    *testing.T
	runner, next, daemon *home
	store                *store
	reader               *reader
	stream               []events.Event
	now                  time.Time
}

func newStore(t *testing.T) *store {
	st, err := openStore(filepath.Join(t.TempDir(), "notify.db"))
	require.NoError(t, err)
	st.db.NoSync = true
	t.Cleanup(func() { require.NoError(t, st.db.Close()) })
	return st
}

func phaseAsNextStep(s Situation) []string {
	return []string{string(s.Package.Phase) + " in " + s.Context}
}

func newWorld(t *testing.T, successes bool) *world {
	w := &world{t: t, runner: newHome(t, "runner"), next: newHome(t, "next"), daemon: newHome(t, "daemon"), store: newStore(t), now: time.Now()}
	w.reader = &reader{Config: Config{Successes: successes, NextSteps: phaseAsNextStep}, names: func() clusterNames { return clusterNames{} }}
	w.reader.states.read = func(ledger, _ string) iter.Seq2[events.Event, error] {
		return func(yield func(events.Event, error) bool) {
			for _, e := range w.stream {
				if e.Ledger == ledger && !yield(e, nil) {
					return
				}
			}
		}
	}
	return w
}

func (w *world) publish(runs ...[]events.Event) { w.read(false, runs) }

// hadBefore publishes what the stream held at the first start.
func (w *world) hadBefore(runs ...[]events.Event) { w.read(true, runs) }

func (w *world) read(old bool, runs [][]events.Event) {
	for _, run := range runs {
		w.stream = append(w.stream, run...)
		require.NoError(w.t, w.store.update(func(t *txn) {
			for _, e := range run {
				w.now = w.now.Add(time.Millisecond)
				w.reader.read(t, e, old, w.now)
			}
		}))
	}
}

func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	require.NoError(w.t, (&follower{store: w.store}).releaseDue(w.now))
}

func queued(t *testing.T, st *store) (all []webhook.Message) {
	require.NoError(t, st.view(func(t *txn) {
		for _, m := range outbox.all(t) {
			all = append(all, m)
		}
	}))
	return all
}

// gist has of each message its topic, its generation, and who ran the operation or how much has drifted.
func gist(messages []webhook.Message) (all []string) {
	for _, m := range messages {
		text := fmt.Sprint(m.Topic, " ", m.Generation)
		if m.By != "" {
			text += " by " + m.By
		}
		if len(m.Drift) > 0 {
			text += fmt.Sprint(" of ", len(m.Drift)+m.MoreDrift)
		}
		all = append(all, text)
	}
	return all
}
