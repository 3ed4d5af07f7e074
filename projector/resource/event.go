package resource

import (
	"fmt"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// maxNote is what the API server allows an Event's message.
const maxNote = 1024

// Events returns the Kubernetes Events that a ledger event deserves, less the
// object that they are about. The operation is the event's own. Their names sort in the
// order of events, and are the same each time.
func Events(e events.Event, op *projector.Operation) []corev1.Event {
	var all []corev1.Event
	for i, n := range notes(e, op) {
		kind := corev1.EventTypeNormal
		if n.warning {
			kind = corev1.EventTypeWarning
		}
		if len(n.message) > maxNote {
			n.message = head(n.message, maxNote-4) + " ..."
		}
		all = append(all, corev1.Event{
			ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprintf("%s.%x.%08x.%03d", e.Slug(), e.Time.UnixNano(), e.Seq, i), Namespace: e.StateNamespace,
			},
			Type: kind, Reason: n.reason, Message: n.message, Count: 1,
			FirstTimestamp: metav1.NewTime(e.Time), LastTimestamp: metav1.NewTime(e.Time),
			Source: corev1.EventSource{Component: "decklog", Host: e.Actor.Host},
		})
	}
	return all
}

type note struct {
	reason  string
	message string
	warning bool
}

func notes(e events.Event, op *projector.Operation) []note {
	payload, _ := e.Payload()
	noun := map[events.OperationKind]string{
		events.Deploy: "Deploy", events.Rollback: "Rollback", events.Remove: "Removal", events.Prune: "Removal",
		events.Settle: "Settling", events.Repair: "Repair",
	}[op.Kind]
	switch payload := payload.(type) {
	case events.OperationStarted:
		return []note{{noun + "Started", fmt.Sprintf("%s started by %s as operation %s", op.Kind, e.Actor, op.ID), false}}
	case events.StepStarted:
		if finalizes(payload.Kind, op) {
			return []note{{"RemovalInProgress", fmt.Sprintf("%s, try %d", payload.ID, payload.Try), false}}
		}
	case events.StepFinished:
		if finalizes(payload.Kind, op) && payload.Outcome == events.Failed {
			return []note{{"RemovalStepFailed", fmt.Sprintf("%s, try %d: %s", payload.ID, payload.Try, payload.Message), true}}
		}
	case events.OperationFinished:
		if payload.Outcome == events.Succeeded {
			return []note{{noun + "Succeeded", fmt.Sprintf("%s finished as operation %s", op.Kind, op.ID), false}}
		}
		return failureNotes(noun+"Failed", payload)
	}
	return nil
}

// finalizes reports whether a step is part of removing something.
func finalizes(kind events.StepKind, op *projector.Operation) bool {
	switch kind {
	case events.StepUninstall, events.StepPurge, events.StepDeleteData:
		return true
	case events.StepAction:
		return op.Kind.Removes() || op.Kind == events.Rollback
	case events.StepApply, events.StepRollback, events.StepSettle, events.StepFiles, events.StepHealth, events.StepRepair,
		events.StepImages, events.StepRepository, events.StepRestore, events.StepInject:
	}
	return op.Kind.Removes()
}

// failureNotes spreads a failure over as many notes as its manual steps need.
func failureNotes(reason string, f events.OperationFinished) []note {
	all := []note{{reason, string(f.Reason) + ": " + f.Message, true}}
	for i, step := range f.Manual {
		line := fmt.Sprintf("Manual step %d: %s", i+1, step)
		if last := &all[len(all)-1]; len(last.message)+1+len(line) <= maxNote {
			last.message += "\n" + line
			continue
		}
		for len(line) > maxNote {
			part := head(line, maxNote)
			all = append(all, note{reason, part, true})
			line = fmt.Sprintf("Manual step %d, continued: %s", i+1, line[len(part):])
		}
		all = append(all, note{reason, line, true})
	}
	return all
}

// head returns the whole characters among the first size bytes of a longer text.
func head(text string, size int) string {
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
