// Package sign signs the ledger's head after the daemon's own appends, and only then.
package sign

import (
	"context"
	"log/slog"
	"time"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/events"
)

const (
	// delay lets the events of one change share a signature.
	delay = time.Second
	// After each failure the delay doubles, up to maxDelay.
	maxDelay = 30 * time.Second
)

// Service signs shortly after each append that it is told of, and tries again until that succeeds.
type Service struct {
	signHead func(context.Context) error
	log      *slog.Logger
	// unsigned holds a value from an append until its signature is about to be made.
	unsigned chan struct{}
}

// New returns a service that signs by calling signHead.
func New(signHead func(context.Context) error, log *slog.Logger) *Service {
	return &Service{signHead: signHead, log: log, unsigned: make(chan struct{}, 1)}
}

// Appended asks for an event to be signed, unless it is a signature itself. It never blocks.
func (s *Service) Appended(e events.Event) {
	if e.Type != events.TypeHeadSigned {
		s.ask()
	}
}

func (s *Service) ask() {
	select {
	case s.unsigned <- struct{}{}:
	default:
	}
}

// Start signs in the background, even after ctx has ended. Calling stop signs what is left, and waits for that.
func (s *Service) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

func (s *Service) run(ctx context.Context) {
	pause, failing := delay, false
	for ctx.Err() == nil || len(s.unsigned) > 0 {
		select {
		case <-s.unsigned:
		case <-ctx.Done():
			continue
		}
		_ = retry.Pause(ctx, pause) // a stop only cuts the pause short
		switch err := parallel.Safely(func() error { return s.signHead(ctx) }); {
		case err == nil:
			if failing {
				s.log.Info("signing works again")
			}
			pause, failing = delay, false
		case ctx.Err() != nil:
			s.log.Warn("cannot sign", "error", err)
		default:
			if !failing {
				s.log.Warn("cannot sign, and will try again", "error", err)
			}
			pause, failing = min(2*pause, maxDelay), true
			s.ask()
		}
	}
}
