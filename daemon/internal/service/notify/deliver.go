package notify

import (
	"context"
	"errors"
	"time"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/daemon/webhook"
)

const (
	// maxRejections is how often a message is rejected before it is dropped. A proxy may answer 400 for a moment.
	maxRejections = 3
	// maxRetryAfter is the longest pause that a receiver is granted.
	maxRetryAfter = time.Hour
)

// backOff gives the pauses between the attempts to deliver one message.
var backOff = retry.Policy{First: timescale.Of(time.Second), Longest: timescale.Of(time.Minute)}

// deliverAll posts the messages of the outbox in order, until it is empty. A message leaves it only after the receiver's answer.
func (s *Service) deliverAll(ctx context.Context, st *store) error {
	for {
		var key string
		var m webhook.Message
		err := st.view(func(t *txn) {
			for key, m = range outbox.all(t) {
				break
			}
		})
		if err != nil || key == "" {
			return err
		}
		if err := s.deliver(ctx, m); err != nil {
			return err
		}
		if err := st.update(func(t *txn) { outbox.delete(t, key) }); err != nil {
			return err
		}
	}
}

// deliver returns nil once the receiver has taken a message or has rejected it for good, and an error only if ctx ends first.
func (s *Service) deliver(ctx context.Context, m webhook.Message) error {
	log := s.Log.With("id", m.ID(), "topic", m.Topic, "package", m.Slug())
	rejections := 0
	policy := s.backOff
	policy.AtLeast = func(err error) time.Duration { return min(webhook.RetryAfter(err), maxRetryAfter) }
	policy.Retryable = func(err error) bool {
		if errors.Is(err, webhook.ErrRejected) {
			rejections++
		}
		return rejections < maxRejections
	}
	policy.Notify = func(err error, _ time.Duration) { s.posting.report(log, err) }
	switch err := policy.Do(ctx, func() error { return s.Webhook.Post(ctx, m) }); {
	case err == nil:
		s.delivered.Inc()
		log.Info("delivered a notification")
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		s.dropped.Inc()
		log.Error("dropped a notification", "error", err, "cause", m.Cause)
	}
	s.posting.report(log, nil)
	return nil
}
