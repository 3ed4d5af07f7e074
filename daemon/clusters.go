package daemon

import (
	"context"
	"errors"
	"sync"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// watchClusters keeps a watcher on each state namespace in which the ledger
// has a live package, and on the daemon's own.
func (d *daemon) watchClusters(ctx context.Context, own *operation.Site) error {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	stops := map[place]context.CancelFunc{}
	watch := func(w *watcher) {
		if stops[w.place] == nil && w.namespace != "" {
			ctx, stop := context.WithCancel(ctx)
			stops[w.place] = stop
			watchers.Go(func() { w.run(ctx) })
		}
	}
	var home place
	if own != nil {
		home = place{own.ID, d.StateNamespace}
		watch(&watcher{daemon: d, place: home, own: &own.Target})
	}

	last, err := d.Home.Ledger.Last(ctx)
	if err != nil {
		return err
	}
	keys, err := d.Home.Keys(ctx, projector.Filter{})
	if err != nil {
		return err
	}
	for _, key := range keys {
		watch(&watcher{daemon: d, place: placeOf(key)})
	}
	for e, err := range d.Home.Ledger.Follow(ctx, ledger.Query{After: last.Head.Seq}) {
		if err != nil {
			return err
		}
		if at := placeOf(e.Key); at == home || !d.vacatedBy(ctx, e) {
			watch(&watcher{daemon: d, place: at})
		} else if stop := stops[at]; stop != nil {
			stop()
			delete(stops, at)
		}
	}
	return nil
}

// vacatedBy reports whether an event has left its place without packages.
func (d *daemon) vacatedBy(ctx context.Context, e events.Event) bool {
	if e.Type != events.TypeSecretProjected && e.Type != events.TypeRemovalObserved && e.Type != events.TypeProjectionAbandoned {
		return false
	}
	left, err := d.Home.Keys(ctx, projector.Filter{Cluster: e.Cluster, StateNamespace: e.StateNamespace})
	return err == nil && len(left) == 0
}

// sweep is all that a daemon which runs until idle does about Package
// resources: one look for deleted ones, in the cluster that it was started for.
func (d *daemon) sweep(ctx context.Context, own *operation.Site) {
	w := &watcher{daemon: d, place: place{namespace: d.StateNamespace}}
	if own != nil {
		w.cluster, w.own = own.ID, &own.Target
	} else if c, err := cluster.Locate(d.Access); err != nil {
		return
	} else if known, _ := operation.Read(ctx, d.Home, func(s projector.Store) (*projector.Cluster, error) {
		return projector.Identify(s, c.Target)
	}); known != nil {
		w.cluster = known.ID
	} else {
		return
	}

	site, names, err := w.survey(ctx)
	for _, name := range names {
		if own != nil || name.deleted {
			err = errors.Join(err, w.tend(ctx, site, name.Key))
		}
	}
	if err != nil && ctx.Err() == nil {
		d.Log.Warn("cannot look for deleted Packages", "error", err)
	}
}
