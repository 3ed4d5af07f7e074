// Package account has a daemon put on record how far the operations of dead owners got, whoever settled them.
package account

import (
	"context"
	"log/slog"
	"time"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

const (
	// interval bounds the wait for a record that another settler could not make.
	interval      = 10 * time.Minute
	retryInterval = 30 * time.Second
)

// Service records at its start, after each settling of the daemon's own, and at intervals.
type Service struct {
	record  func(context.Context) error
	log     *slog.Logger
	settled chan struct{}
}

// New returns a service that works by calling record.
func New(record func(context.Context) error, log *slog.Logger) *Service {
	return &Service{record: record, log: log, settled: make(chan struct{}, 1)}
}

// Appended takes each of the daemon's events. It never blocks.
func (s *Service) Appended(e events.Event) {
	if !e.EndsSettling() {
		return
	}
	select {
	case s.settled <- struct{}{}:
	default:
	}
}

// Once records what is due now, and gives up after a short time.
func (s *Service) Once(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, retryInterval)
	defer cancel()
	if err := s.record(ctx); err != nil {
		s.log.Warn("cannot account for interrupted operations", "error", err)
	}
}

// Run works until ctx ends, and outlasts its own failures.
func (s *Service) Run(ctx context.Context) error {
	for failing := false; ; {
		err := parallel.Safely(func() error { return s.record(ctx) })
		pause := interval
		if err != nil {
			pause = retryInterval
		}
		// The first failure may be of a cluster or a mirror that is only just starting.
		if err != nil && failing && ctx.Err() == nil {
			s.log.Warn("cannot account for interrupted operations, and will try again", "error", err)
		}
		failing = err != nil
		select {
		case <-s.settled:
		case <-time.After(pause):
		case <-ctx.Done():
			return nil
		}
	}
}
