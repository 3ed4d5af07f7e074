// Package progress writes what the daemon's operations do to its log.
package progress

import (
	"context"
	"log/slog"

	"github.com/decklog/decklog/events"
)

// Log is the daemon's operation.Progress.
type Log struct {
	log       *slog.Logger
	listeners []func(events.Event)
}

// NewLog returns a Log that passes each event to the listeners before it logs it.
func NewLog(log *slog.Logger, listeners ...func(events.Event)) Log {
	return Log{log: log, listeners: listeners}
}

// Notice logs a text.
func (l Log) Notice(text string) { l.log.Info(text) }

// Event logs an event under the name of its type.
func (l Log) Event(e events.Event) {
	for _, listener := range l.listeners {
		listener(e)
	}
	l.log.LogAttrs(context.Background(), slog.LevelInfo, string(e.Type), attributes(e)...)
}

func attributes(e events.Event) []slog.Attr {
	attrs := []slog.Attr{slog.Uint64("seq", e.Seq), slog.String("cluster", e.Cluster)}
	payload, _ := e.Payload()
	if observed, ok := payload.(events.RevisionObserved); ok { // it belongs to no package
		return append(attrs, slog.String("release", observed.Release.String()), slog.Int("revision", observed.Revision.Number), slog.String("status", observed.Status))
	}
	attrs = append(attrs, slog.String("package", e.Slug()))
	if e.Operation != "" {
		attrs = append(attrs, slog.String("operation", e.Operation))
	}
	switch payload := payload.(type) {
	case events.DriftFound:
		return append(attrs, slog.String("drift", payload.String()))
	case events.DriftCleared:
		return append(attrs, slog.String("subject", events.Drift{Release: payload.Release, Object: payload.Object}.Subject()))
	case events.TroubleFound:
		return append(attrs, slog.String("step", payload.ID), slog.String("trouble", payload.String()))
	case events.StepStarted:
		return append(attrs, slog.String("step", payload.ID))
	case events.StepFinished:
		return append(attrs, slog.String("step", payload.ID), slog.String("outcome", string(payload.Outcome)))
	case events.OperationFinished:
		return append(attrs, slog.String("outcome", string(payload.Outcome)), slog.String("reason", string(payload.Reason)))
	}
	return attrs
}
