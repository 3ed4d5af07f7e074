package mirror

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// ErrDiverged is wrapped when the stream has another history under a ledger's
// id. Nothing more is published then, since the stream's is the evidence.
var ErrDiverged = errors.New("the ledger and its mirror have parted")

// Publisher copies one ledger to a mirror. Of all the publishers of a home,
// one is at work at a time.
type Publisher struct {
	mirror *Mirror
	ledger *ledger.Ledger
	// clusters is nil unless the publisher is limited to some.
	clusters func(context.Context) ([]string, error)
	// watchdog is set if a lack of progress is to end the work.
	watchdog *watchdog
}

// Publisher returns the publisher of a ledger.
func (m *Mirror) Publisher(l *ledger.Ledger) *Publisher {
	return &Publisher{mirror: m, ledger: l, clusters: m.config.clusters()}
}

// Only returns a publisher that withholds the events of all clusters but some. It calls
// clusters for their ids in each round, after it has noted how far the ledger goes.
func (p *Publisher) Only(clusters func(context.Context) ([]string, error)) *Publisher {
	limited := *p
	limited.clusters = clusters
	return &limited
}

// Sync makes one try to publish the events that the stream lacks, and creates
// the stream if need be.
func (p *Publisher) Sync(ctx context.Context) error {
	_, err := p.sync(ctx, incremental)
	return p.mirror.explain(err)
}

// syncUntilDone makes rounds until one succeeds or ctx ends. It says why, once that is slow.
func (p *Publisher) syncUntilDone(ctx context.Context, mode syncMode) error {
	var last error
	start, explained := time.Now(), false
	_ = wait.Retry(ctx, wait.Interval, isRetryable, func() error {
		if errors.Is(last, errLost) {
			mode = resending
		}
		if last != nil && !explained && time.Since(start) > wait.Slow {
			explained = true
			wait.Notify(ctx, "trying again: "+p.mirror.explain(last).Error())
		}
		_, err := p.sync(ctx, mode)
		// A round that the deadline cut short says less than the one before it.
		if err == nil || last == nil || ctx.Err() == nil {
			last = err
		}
		return err
	})
	return p.mirror.explain(last)
}

// Run keeps the stream up to date until ctx ends. It logs the start and the
// end of an outage, and outlasts it. It holds some events back for up to [HoldLimit], so call
// [Publisher.Sync] after it.
func (p *Publisher) Run(ctx context.Context, log *slog.Logger) {
	maxDelay := 8 * wait.Interval
	ctx = WithNotice(ctx, func(text string) { log.Warn(text) })
	changes := p.ledger.Changes(ctx)
	var retry <-chan time.Time
	var delay time.Duration
	var logged error
	for {
		select {
		case <-changes:
		case <-retry:
		case <-ctx.Done():
		}
		due, err := p.sync(ctx, running)
		err = p.mirror.explain(err)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && (logged == nil || !isRetryable(err) && isRetryable(logged)):
			log.Warn("the mirror is behind", "error", err)
			logged = err
		case err == nil && logged != nil:
			log.Info("the mirror has caught up")
			logged = nil
			delay = 0
		}
		retry = nil
		if err != nil && isRetryable(err) {
			delay = min(max(2*delay, wait.Interval), maxDelay)
			retry = time.After(delay)
		} else if err == nil && !due.IsZero() {
			retry = time.After(time.Until(due))
		}
	}
}

// isRetryable reports false for an error that lasts until somebody mends the ledger, the stream or the permissions.
func isRetryable(err error) bool {
	ofLedger := errors.Is(err, ErrDiverged) || errors.Is(err, ledger.ErrDamaged) || errors.Is(err, ledger.ErrReplaced)
	return !ofLedger && !errors.Is(err, errUnsuitable) && !denied(err)
}
