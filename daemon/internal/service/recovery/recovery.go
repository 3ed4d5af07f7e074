// Package recovery finishes the operations whose owners have died. It decides when a package is recovered, and when
// that is tried again; the recovering itself is [operation.Runner.Recover].
package recovery

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// ErrIdle is returned by [Service.RunUntilIdle] when nothing is left to recover.
var ErrIdle = errors.New("idle")

// Service gives each package with unfinished work a worker, which waits for the operation's owner to exit and then
// finishes whatever is left. Its methods are for one goroutine. It remembers failures from one run to the next.
type Service struct {
	runner   *operation.Runner
	log      *slog.Logger
	schedule *schedule
}

// New returns a service that recovers the packages of the runner's home.
func New(runner *operation.Runner, log *slog.Logger, policy Policy) *Service {
	return &Service{runner: runner, log: log, schedule: newSchedule(policy)}
}

// Run recovers packages until ctx ends.
func (s *Service) Run(ctx context.Context) error { return s.RunUntilIdle(ctx, nil) }

// RunUntilIdle is like Run, but once mayIdle is closed, it returns [ErrIdle] as soon
// as no recovery is under way or waiting for a retry.
func (s *Service) RunUntilIdle(ctx context.Context, mayIdle <-chan struct{}) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type result struct {
		key events.Key
		err error
	}
	results := make(chan result)
	endsWhenIdle := false
	for changes := s.runner.Home.Ledger.Changes(ctx); ctx.Err() == nil; {
		due, err := s.Due(ctx)
		if err != nil {
			return err
		}
		for _, key := range due {
			s.schedule.started(key)
			workers.Go(func() {
				err := parallel.Safely(func() error { return s.recoverPackage(ctx, key) })
				select {
				case results <- result{key, err}:
				case <-ctx.Done():
				}
			})
		}
		if endsWhenIdle && s.schedule.idle() {
			return ErrIdle
		}

		var retry <-chan time.Time
		if at, ok := s.schedule.nextRetry(); ok {
			retry = time.After(time.Until(at))
		}
		select {
		case result := <-results:
			s.finished(ctx, result.key, result.err)
		case <-mayIdle:
			mayIdle = nil
			endsWhenIdle = true
		case <-retry:
		case <-changes:
		case <-ctx.Done():
		}
	}
	return nil
}

// Due returns the unfinished packages that need a worker now.
func (s *Service) Due(ctx context.Context) ([]events.Key, error) {
	return operation.Read(ctx, s.runner.Home, func(store projector.Store) ([]events.Key, error) {
		for key := range s.schedule.failures {
			p, err := projector.Load(store, key)
			if err != nil {
				return nil, err
			}
			s.schedule.review(key, p.Unfinished(), p.Head)
		}
		unfinished, err := projector.Unfinished(store)
		return s.schedule.due(unfinished, time.Now()), err
	})
}

func (s *Service) recoverPackage(ctx context.Context, key events.Key) error {
	for {
		if err := s.runner.Home.AwaitOwner(ctx, key); err != nil {
			return err
		}
		_, err := s.runner.Recover(ctx, key, nil)
		if errors.Is(err, operation.ErrOwned) {
			continue // another process that was waiting has got the lock first
		}
		if err := s.runner.Home.DeleteUnusedAccess(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("saved --kube-* settings were not deleted from the home", "error", err)
		}
		return err
	}
}

// finished takes the result of a worker.
func (s *Service) finished(ctx context.Context, key events.Key, err error) {
	if err == nil || ctx.Err() != nil {
		s.schedule.succeeded(key)
		return
	}
	var head events.Head
	if p, err := s.runner.Home.Package(ctx, key); err == nil {
		head = p.Head
	}
	switch retried, newCause := s.schedule.failed(key, err, head, time.Now()); {
	case !retried:
		s.log.Warn("recovery is blocked, and is left for the next daemon or command", "package", key.Slug(), "error", err)
	case newCause:
		s.log.Warn("recovery is blocked, and will be tried again", "package", key.Slug(), "error", err)
	}
}
