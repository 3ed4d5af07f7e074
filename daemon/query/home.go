package query

import (
	"context"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// FromHome returns a reader of a home that operation.OpenHome has returned. To limit it to the cluster that
// a kubeconfig leads to, take the filter's cluster from operation.Home.Recognize.
func FromHome(h *site.Home, filter projector.Filter) *Reader {
	return &Reader{homeSource{h, filter}, filter}
}

// Unfinished returns the selected packages that have work left for recovery or
// under way. It reads no package's state.
func Unfinished(ctx context.Context, h *site.Home, filter projector.Filter) ([]events.Key, error) {
	keys, err := home.Read(ctx, h.Home, projector.Unfinished)
	return slices.DeleteFunc(keys, func(key events.Key) bool { return !filter.Matches(key) }), err
}

// homeSource reads the present from the stored state, and replays events for the past.
type homeSource struct {
	home   *site.Home
	filter projector.Filter
}

func (h homeSource) selects(key events.Key) bool { return h.filter.Matches(key) }

func (h homeSource) packages(ctx context.Context, at time.Time) ([]*projector.Package, error) {
	if at.IsZero() {
		return h.home.Packages(ctx, h.filter)
	}
	return projector.Replay(h.events(ctx, ledger.Query{Package: h.filter.Package}, false), until(at, h.selects))
}

func (h homeSource) summaries(ctx context.Context, at time.Time) ([]*projector.Summary, error) {
	if at.IsZero() {
		return h.home.Summaries(ctx, h.filter)
	}
	return summarize(h.packages(ctx, at))
}

func (h homeSource) releases(ctx context.Context, at time.Time) ([]*projector.Release, error) {
	if at.IsZero() {
		return home.Read(ctx, h.home.Home, func(s projector.Store) ([]*projector.Release, error) {
			return projector.Releases(s, h.filter)
		})
	}
	return projector.ReplayReleases(h.events(ctx, ledger.Query{Package: h.filter.Package}, false), until(at, h.selects))
}

func (h homeSource) events(ctx context.Context, q ledger.Query, follow bool) eventLog {
	if follow {
		return h.home.Ledger.Follow(ctx, q)
	}
	return h.home.Ledger.Events(ctx, q)
}
