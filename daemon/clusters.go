package daemon

import (
	"context"
	"errors"
	"sync"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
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

	watched := map[place]bool{}
	watch := func(at place, w *watcher) {
		if !watched[at] && at.namespace != "" {
			watched[at] = true
			watchers.Go(func() { w.run(ctx) })
		}
	}
	if own != nil {
		at := place{own.ID, d.StateNamespace}
		watch(at, &watcher{daemon: d, place: at, own: &own.Target})
	}

	last, err := d.Home.Ledger.Last(ctx)
	if err != nil {
		return err
	}
	all, err := d.Home.Packages(ctx, projector.Filter{})
	if err != nil {
		return err
	}
	for _, p := range all {
		if at := placeOf(p.Key); p.Live() {
			watch(at, &watcher{daemon: d, place: at})
		}
	}
	for e, err := range d.Home.Ledger.Follow(ctx, ledger.Query{After: last.Head.Seq}) {
		if err != nil {
			return err
		}
		watch(placeOf(e.Key), &watcher{daemon: d, place: placeOf(e.Key)})
	}
	return nil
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
