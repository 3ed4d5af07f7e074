package site

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Stale is a package that has changed in its cluster since a ledger last saw it, or that the ledger has never seen.
type Stale struct {
	Key events.Key
	// The rest is as the package secret says, and zero if that has gone.
	Phase      events.Phase
	Reason     events.Reason
	Changed    time.Time
	Generation int
	Writer     string
}

func (s Stale) String() string {
	if s.Writer == "" {
		return "its package secret is gone or unreadable"
	}
	return fmt.Sprintf("it is %s at generation %d, written by %s", s.Phase, s.Generation, s.Writer)
}

// Stale compares the ledger with the package secrets that a filter selects in its cluster, which
// c must lead to. It asks once, until ctx ends, and records nothing. It does not look at the releases.
func (h *Home) Stale(ctx context.Context, c *cluster.Cluster, f projector.Filter) ([]Stale, error) {
	known, err := h.Keys(ctx, f)
	if err != nil {
		return nil, err
	}
	var namespaces []string
	for _, key := range known {
		if !key.Local() && !slices.Contains(namespaces, key.StateNamespace) {
			namespaces = append(namespaces, key.StateNamespace)
		}
	}
	if len(namespaces) == 0 {
		namespaces = []string{cmp.Or(f.StateNamespace, reconcile.DefaultStateNamespace)}
	}
	secrets, err := ReadSecrets(ctx, c, namespaces, f.Package)
	if err != nil {
		return nil, err
	}
	newer, err := secrets.Newer(context.WithoutCancel(ctx), h.Home, f)
	var all []Stale
	for key, stored := range newer {
		all = append(all, NewStale(key, stored))
	}
	slices.SortFunc(all, func(a, b Stale) int { return cmp.Compare(a.Key.Slug(), b.Key.Slug()) })
	return all, err
}
