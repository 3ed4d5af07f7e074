package home

import (
	"context"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// Writer appends the events of one actor. Its appends go ahead even when their
// context has ended, since what happened must be written down.
type Writer struct {
	Home  *Home
	Actor events.Actor
	// Conceal, if set, returns payloads without their secrets. It gives seal what must not be lost.
	Conceal func(payloads []events.Payload, seal func([]byte) (string, error)) ([]events.Payload, error)
	// Appended is called with each event once it is on disk.
	Appended func(events.Event)
}

// Decision says what to append, and under which operation, given a package's state. It must not change that state.
type Decision func(*projector.Package) (operation string, payloads []events.Payload)

// Always is a decision that does not depend on the state.
func Always(operation string, payloads ...events.Payload) Decision {
	return func(*projector.Package) (string, []events.Payload) { return operation, payloads }
}

// Record appends what decide makes of a package's state, as one atomic step.
func (w Writer) Record(ctx context.Context, key events.Key, decide Decision) ([]events.Event, error) {
	return w.Commit(ctx, key, func(v *ledger.View) (string, []events.Payload, error) {
		p, err := w.Home.Peek(v, key)
		if err != nil {
			return "", nil, err
		}
		operation, payloads := decide(p)
		return operation, payloads, nil
	})
}

// Commit is like Record, for a decision that reads the ledger itself.
func (w Writer) Commit(ctx context.Context, key events.Key, decide func(*ledger.View) (operation string, payloads []events.Payload, err error)) ([]events.Event, error) {
	ctx = context.WithoutCancel(ctx)
	appended, err := w.Home.Ledger.Append(ctx, func(v *ledger.View) ([]events.Event, error) {
		operation, payloads, err := decide(v)
		if err != nil {
			return nil, err
		}
		return w.draft(ctx, key, operation, payloads)
	})
	for _, e := range appended {
		w.Appended(e)
	}
	return appended, err
}

// draft conceals the secrets of payloads, wraps them in events, and splits those that are too large for one.
func (w Writer) draft(ctx context.Context, key events.Key, operation string, payloads []events.Payload) (drafts []events.Event, err error) {
	if w.Conceal != nil {
		payloads, err = w.Conceal(payloads, func(text []byte) (string, error) { return w.Home.Seal(ctx, text) })
		if err != nil {
			return nil, err
		}
	}
	for _, payload := range payloads {
		pieces, err := events.Split(payload)
		if err != nil {
			return nil, err
		}
		for _, piece := range pieces {
			draft, err := events.New(key, operation, w.Actor, piece)
			if err != nil {
				return nil, err
			}
			drafts = append(drafts, draft)
		}
	}
	return drafts, nil
}
