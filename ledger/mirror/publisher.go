package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/decklog/decklog/ledger"
)

// ErrDiverged is wrapped when the stream has another history under a ledger's
// id. Nothing more is published then, since the stream's is the evidence.
var ErrDiverged = errors.New("the ledger and its mirror have parted")

// Publisher copies one ledger to a mirror. Of all the publishers of a home,
// one is at work at a time.
type Publisher struct {
	mirror *Mirror
	ledger *ledger.Ledger
	// watchdog is set if a lack of progress is to end the work.
	watchdog *watchdog
}

// Publisher returns the publisher of a ledger.
func (m *Mirror) Publisher(l *ledger.Ledger) *Publisher { return &Publisher{mirror: m, ledger: l} }

// Sync makes one try to publish the events that the stream lacks, and creates
// the stream if need be.
func (p *Publisher) Sync(ctx context.Context) error { return p.mirror.explain(p.sync(ctx, false)) }

// Finish is like Sync, but tries until ctx ends.
func (p *Publisher) Finish(ctx context.Context) error { return p.persist(ctx, false) }

// Flush tries until ctx ends to make the stream hold every event. It trusts no
// earlier acknowledgement, and compares them all. A home's own server then has
// them on disk.
func (p *Publisher) Flush(ctx context.Context) error {
	if err := p.persist(ctx, true); err != nil || p.mirror.config.store == "" {
		return err
	}
	return p.mirror.explain(syncStore(p.mirror.config.store))
}

// FlushUnlessStalled is like Flush, but also gives up once it has got no
// further for a time.
func (p *Publisher) FlushUnlessStalled(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watched := *p
	watched.watchdog = newWatchdog(patience, func() { cancel(fmt.Errorf("no progress within %s", patience)) })
	defer watched.watchdog.stop()
	return watched.Flush(ctx)
}

func (p *Publisher) persist(ctx context.Context, thorough bool) error {
	var cause error
	for {
		err := p.sync(ctx, thorough)
		// The try that the deadline cut short says less than the one before it.
		if err == nil || cause == nil || ctx.Err() == nil {
			cause = err
		}
		if err == nil || final(err) || !pause(ctx) {
			return p.mirror.explain(cause)
		}
	}
}

// Run keeps the stream up to date until ctx ends. It logs the start and the
// end of an outage, and outlasts it.
func (p *Publisher) Run(ctx context.Context, log *slog.Logger) {
	const maxDelay = 8 * retryInterval
	changes := p.ledger.Changes(ctx)
	var retry <-chan time.Time
	var delay time.Duration
	for {
		select {
		case <-changes:
		case <-retry:
		case <-ctx.Done():
		}
		err := p.Sync(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && delay == 0:
			log.Warn("the mirror is behind", "error", err)
		case err == nil && delay > 0:
			log.Info("the mirror has caught up")
		}
		if retry, delay = nil, min(max(2*delay, retryInterval), maxDelay); err == nil {
			delay = 0
		} else if !final(err) {
			retry = time.After(delay)
		}
	}
}

// final reports whether an error is the ledger's own, which no waiting cures.
func final(err error) bool {
	return errors.Is(err, ErrDiverged) || errors.Is(err, ledger.ErrDamaged) || errors.Is(err, ledger.ErrReplaced)
}
