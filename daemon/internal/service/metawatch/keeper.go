package metawatch

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/timescale"
)

// OutagePause is the longest pause between two tries to reach a cluster that is down.
var OutagePause = timescale.Of(8 * time.Second)

// relist gives the pauses between the lists of a watch.
var relist = retry.Policy{First: timescale.Of(250 * time.Millisecond), Longest: timescale.Of(time.Minute)}

// Keeper keeps watches going, and reports those that fail.
type Keeper struct {
	Log *slog.Logger
	// Failing counts the watches that are failing.
	Failing prometheus.Gauge
}

// Keep runs a watch until ctx ends, and starts it again whenever it fails.
func (k Keeper) Keep(ctx context.Context, w Watch) {
	var cause string // it is empty while the watch works
	working := func() {
		if cause != "" {
			k.Failing.Dec()
		}
		cause = ""
	}
	defer working()
	failing := func(err error) {
		if cause == "" {
			k.Failing.Inc()
		}
		if cause != err.Error() {
			k.Log.Warn("cannot watch "+w.Resource.Resource, "namespace", w.Namespace, "error", err)
		}
		cause = err.Error()
	}
	var crdChanged <-chan struct{}
	if w.CRD != nil {
		crdChanged = w.CRD.changed
	}

	for pauses := relist.Pauses(); ctx.Err() == nil; {
		err := parallel.Safely(func() error { return w.reflect(ctx, working) })
		notServed := w.CRD != nil && apierrors.IsNotFound(err)
		switch {
		case err == nil, ctx.Err() != nil:
			pauses = relist.Pauses()
		case notServed:
			working()
		default:
			failing(err)
		}

		// A 404 alone does not show that the CRD is absent: a proxy in front of a server that is down may give one for anything.
		var again <-chan time.Time
		if !notServed || !w.CRD.absent.Load() {
			again = time.After(min(pauses(), longestPause(err, notServed)))
		}
		select {
		case <-again:
		case <-crdChanged:
			pauses = relist.Pauses()
		case <-ctx.Done():
		}
	}
}

func longestPause(err error, notServed bool) time.Duration {
	if !notServed && (cluster.Transient(err) || apierrors.IsNotFound(err)) {
		return OutagePause
	}
	return relist.Longest
}

// CRD is what the watch on a CRD tells the watch on its resources, which makes no requests while there is no CRD.
type CRD struct {
	absent  atomic.Bool
	changed chan struct{}
}

// NewCRD returns a CRD that may or may not exist.
func NewCRD() *CRD { return &CRD{changed: make(chan struct{}, 1)} }

// SetAbsent takes the API server's latest answer on whether there is such a CRD.
func (c *CRD) SetAbsent(absent bool) {
	c.absent.Store(absent)
	select {
	case c.changed <- struct{}{}:
	default:
	}
}
