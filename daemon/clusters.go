package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/resource"
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// ownSite installs the CRD if that was asked for, and returns its cluster. It
// returns nil otherwise.
func (d *daemon) ownSite(ctx context.Context) (*operation.Site, error) {
	if !d.CRD {
		return nil, nil
	}
	site, err := d.runner.Reach(ctx, d.Access)
	if err != nil {
		return nil, err
	}
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	manifest, err := yaml.YAMLToJSON([]byte(resource.CRD))
	if err != nil {
		return nil, err
	}
	client := clients.Dynamic.Resource(crds)
	_, err = client.Patch(ctx, resource.CRDName, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: "decklog", Force: new(true)})
	if err != nil {
		return nil, fmt.Errorf("install the CRD %s: %w", resource.CRDName, err)
	}
	subject := health.Subject{Object: events.Object{Kind: "CustomResourceDefinition", Name: resource.CRDName}, Client: client}
	return site, health.Wait(ctx, []health.Subject{subject}, health.Ready, func(what string) { d.Log.Info("waiting for " + what) })
}

// watchClusters keeps a watcher on each state namespace in which the ledger
// has a live package, and on the daemon's own.
func (d *daemon) watchClusters(ctx context.Context, own *operation.Site) error {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	watched := map[place]bool{}
	watch := func(at place, w *watcher) {
		if !watched[at] {
			watched[at] = true
			watchers.Go(func() { w.run(ctx) })
		}
	}
	if own != nil {
		at := place{own.ID, d.StateNamespace}
		watch(at, &watcher{daemon: d, place: at, own: &own.Target})
	}

	head, err := d.head(ctx)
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
	for e, err := range d.Home.Ledger.Follow(ctx, ledger.Query{After: head}) {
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
