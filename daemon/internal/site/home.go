package site

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/projector"
)

// Home is an open home, with the methods that relate its ledger to clusters.
type Home struct{ *home.Home }

// OpenHome opens the home in dir, and creates it if need be.
func OpenHome(ctx context.Context, dir string) (*Home, error) {
	h, err := home.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &Home{h}, nil
}

// recognizeTimeout bounds a query's one request.
const recognizeTimeout = 3 * time.Second

// Recognize returns the cluster on record that c leads to, or nil. It contacts
// c only if the ledger knows its address under another CA. If c then gives no
// answer, it returns the cluster last seen at that address, and why that is a guess.
func (h *Home) Recognize(ctx context.Context, c *cluster.Cluster) (known *projector.Cluster, doubt, err error) {
	all, err := home.Read(ctx, h.Home, projector.Clusters)
	if err != nil {
		return nil, nil, err
	}
	if known := projector.Match(all, c.Target); known != nil {
		return known, nil, nil
	}
	i := slices.IndexFunc(all, func(known *projector.Cluster) bool { return known.Target.MayBeSameCluster(c.Target) })
	if i < 0 {
		return nil, nil, nil
	}
	limited, cancel := context.WithTimeoutCause(ctx, recognizeTimeout, fmt.Errorf("no answer within %s", recognizeTimeout))
	defer cancel()
	if doubt := c.Identify(limited); doubt != nil {
		return all[i], doubt, context.Cause(ctx)
	}
	return projector.Match(all, c.Target), nil, nil
}
