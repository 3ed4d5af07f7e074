package step

import (
	"context"
	"time"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/podlog"
	"github.com/decklog/decklog/events"
)

// diagnoser returns what looks into the objects that a try waits for, and records their trouble.
func (b base) diagnoser(t *engine.Try) *health.Diagnoser {
	ref, grace := b.step.StepRef, time.Duration(t.Package.Operation.Policy.Grace)
	masked := func(s health.Symptom) events.Trouble {
		s.Message = b.Helm.Vetted(s.Message)
		return s.Masked(b.Redactor)
	}
	d := &health.Diagnoser{
		Clients: b.Clients, Grace: grace, DeletesPods: true, Warn: b.Warn,
		// A pod may print the password that its database was set up with.
		Begin: func(ctx context.Context) { _ = b.Helm.LearnOldSecrets(ctx) }, // what it then finds is vetted
		Found: func(s health.Symptom) error {
			return t.Record(events.TroubleFound{StepRef: ref, Trouble: masked(s), Fatal: s.Fatal(grace)})
		},
		Cleared: func(s health.Symptom) error {
			return t.Record(events.TroubleCleared{StepRef: ref, Trouble: masked(s)})
		},
	}
	if b.ShowLogs {
		d.Logs = &podlog.Viewer{
			Client: b.Clients.Core.CoreV1(), Redactor: b.Redactor, CannotMask: b.Helm.CannotMask, Memory: &b.logs,
			Show: func(label, line string) { b.Output(b.margin(t.Package.Operation.Policy, label), []string{line}) },
		}
	}
	return d
}
