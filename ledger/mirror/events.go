package mirror

import (
	"context"
	"iter"

	"github.com/decklog/decklog/events"
)

// Events yields the events that a filter selects, in the stream's order and as often as the stream has each.
// It passes over the messages that hold none.
func (s Snapshot) Events(ctx context.Context, filter Filter) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for msg, err := range s.Messages(ctx, 0, filter) {
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			held, _ := msg.Events()
			for _, e := range held {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}
