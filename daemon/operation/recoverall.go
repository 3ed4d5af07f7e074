package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/takeover"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Recovered is the result of [Runner.RecoverAll].
type Recovered struct {
	// Packages holds the new state of each package that was recovered.
	Packages []*projector.Package
	// Failures joins the errors of the packages that could not be.
	Failures error
}

// RecoverAll finishes what dead owners have left in this home of the packages that a filter selects, and
// leaves those with a live owner alone. Caller is tried before the way on record, unless an operation was
// started with overrides of the kubeconfig and caller is only the default kubeconfig.
//
// If nothing is unfinished here and elsewhere is not nil, it settles what another machine has abandoned of that package.
func (r *Runner) RecoverAll(ctx context.Context, filter projector.Filter, caller cluster.Access, elsewhere Locator) (Recovered, error) {
	reading, stop := r.Interruptible(ctx)
	defer stop()
	keys, err := Read(reading, r.Home, projector.Unfinished)
	if err != nil {
		return Recovered{}, err
	}
	keys = slices.DeleteFunc(keys, func(key events.Key) bool { return !filter.Matches(key) })
	if len(keys) == 0 && elsewhere != nil {
		return r.reclaimNamed(ctx, elsewhere)
	} else if len(keys) == 0 {
		r.notice("Nothing is unfinished in this home.")
	}

	var all Recovered
	for _, key := range keys {
		switch result, err := r.recoverOne(ctx, key, caller); {
		case errors.Is(err, ErrOwned):
			r.notice(typedName(key) + ": left alone, as its owner is alive")
		case err != nil:
			all.Failures = errors.Join(all.Failures, fmt.Errorf("%s: %w", typedName(key), err))
		default:
			all.Packages = append(all.Packages, result.Package)
		}
	}
	return all, nil
}

func (r *Runner) recoverOne(ctx context.Context, key events.Key, caller cluster.Access) (Result, error) {
	p, err := r.Home.Package(ctx, key)
	if err != nil {
		return Result{}, err
	}
	access := recoveryAccess(p.Target.Overridden(), caller)
	result, err := takeover.RecoverAndFinish(ctx, r.caller(), key, access)
	if access == nil && errors.Is(err, ErrLeftOpen) {
		err = fmt.Errorf("%w\nIt was started with --kube-* settings; to finish it with other credentials, give those, --kubeconfig or --context", err)
	}
	return result, err
}

// recoveryAccess returns the access to try before the one on record, or nil. An operation that was started
// with overrides, such as another user's token, must not be finished with the default credentials unasked.
func recoveryAccess(startedWithOverrides bool, caller cluster.Access) *cluster.Access {
	explicit := !caller.Overrides.IsZero() || caller.Kubeconfig != "" || caller.Context != ""
	if startedWithOverrides && !explicit {
		return nil
	}
	return &caller
}

// reclaimNamed settles another machine's operation on the package that locate finds.
func (r *Runner) reclaimNamed(ctx context.Context, locate Locator) (Recovered, error) {
	site, key, err := locate(ctx)
	if err != nil {
		return Recovered{}, err
	}
	switch result, err := r.Reclaim(ctx, site, key); {
	case errors.Is(err, ErrOwned):
		r.notice(typedName(key) + ": left alone, as its owner is alive")
	case err != nil:
		return Recovered{}, fmt.Errorf("%s: %w", typedName(key), err)
	case result.Package == nil:
		r.notice("Nothing is unfinished.")
	default:
		return Recovered{Packages: []*projector.Package{result.Package}}, nil
	}
	return Recovered{}, nil
}
