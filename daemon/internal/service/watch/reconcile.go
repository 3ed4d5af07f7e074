package watch

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
)

// newOwnerTimeout is how long a daemon that settles waits for a Lease. The next round watches whoever holds that.
const newOwnerTimeout = time.Second

// settlePause is the time between two tries to settle an operation.
var settlePause = timescale.Of(time.Minute)

// errBusy has a package queued again, and is worth no warning.
var errBusy = errors.New("the package is busy")

// reconciler does for one package whatever its secret and its Package resource ask for.
type reconciler struct {
	runner  *operation.Runner
	log     *slog.Logger
	removal operation.Request
	// settle, if set, ends another machine's operation if that machine is gone.
	settle func(context.Context, *operation.Site, events.Key) error
	// lockTimeout limits the wait for an owner before the package secret is repaired.
	lockTimeout time.Duration
}

// reclaiming returns a reconciler that settles what is abandoned now, and waits for no living owner.
func (r reconciler) reclaiming() reconciler {
	r.settle = func(ctx context.Context, site *operation.Site, key events.Key) error {
		_, err := r.runner.Reclaim(ctx, site, key)
		return err
	}
	return r
}

// settlingWhenGone returns a reconciler that waits out another machine's operation, and settles it if that machine goes.
func (r reconciler) settlingWhenGone() reconciler {
	r.lockTimeout = newOwnerTimeout
	r.settle = func(ctx context.Context, site *operation.Site, key events.Key) error {
		result, err := r.runner.SettleWhenGone(ctx, site, key)
		if p := result.Package; p != nil && p.Abandoned != "" && !errors.Is(err, operation.ErrLocked) {
			// The failure is in the secret, whose change would have the package tried again at once.
			r.log.Warn("cannot settle an operation, and will try again", "package", key.Slug(), "operation", p.Abandoned)
			_ = retry.Pause(ctx, settlePause)
		}
		return err
	}
	return r
}

func (r reconciler) reconcile(ctx context.Context, site *operation.Site, key events.Key) error {
	removal := r.removal
	removal.Site, removal.Key = site, key
	// A removal waits for a deploy, however long that takes.
	if err := withLockTimeout(r.runner, 0).ServeDeletion(ctx, removal); err != nil {
		return err
	}
	if r.settle != nil {
		if err := r.settle(ctx, site, key); errors.Is(err, operation.ErrLocked) {
			return errBusy
		} else if err != nil {
			return err
		}
	}
	found, err := withLockTimeout(r.runner, r.lockTimeout).Maintain(ctx, site, key)
	switch {
	case err != nil:
		return err
	case found.State == operation.Busy:
		return errBusy
	case found.State == operation.Missing && found.Repair == "":
		r.log.Warn("a package secret is missing; `decklog rebuild` restores it", "package", key.Slug(), "detail", found.Detail)
	}
	return nil
}

func withLockTimeout(runner *operation.Runner, timeout time.Duration) *operation.Runner {
	changed := *runner
	changed.LockTimeout = timeout
	return &changed
}
