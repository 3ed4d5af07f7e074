package team

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// unlikelyTimeout bounds the look at a place where the home expects no stream, which may be long gone.
const unlikelyTimeout = 3 * time.Second

// servedPlace is a place about which a home's ledger has events.
type servedPlace struct {
	cluster        *projector.Cluster
	stateNamespace string
	memory         Memory
}

// servedPlaces lists them, beginning with those of the cluster that was seen last. A cluster
// that has no package on record, but only observed releases, gets the given state namespace.
func servedPlaces(ctx context.Context, h *site.Home, stateNamespace string) (places []servedPlace, err error) {
	known, err := home.Read(ctx, h.Home, projector.Clusters)
	if err != nil {
		return nil, err
	}
	packages, err := h.Summaries(ctx, projector.Filter{})
	for _, c := range known {
		if c.ID == events.LocalCluster {
			continue
		}
		var namespaces []string
		for _, p := range packages {
			if p.Key.Cluster == c.ID && !slices.Contains(namespaces, p.Key.StateNamespace) {
				namespaces = append(namespaces, p.Key.StateNamespace)
			}
		}
		if len(namespaces) == 0 {
			namespaces = []string{stateNamespace}
		}
		for _, namespace := range namespaces {
			places = append(places, servedPlace{c, namespace, Recall(h.Dir, c.Target, namespace)})
		}
	}
	return places, err
}

// Outlet is what has been found at a place that a home has served.
type Outlet struct {
	// Cluster is the cluster's name.
	Cluster string
	// Stream is nil if the place has none, or if Err is set.
	Stream *Stream
	// Config is the way to publish the cluster's events to that stream.
	Config mirror.Config
	// Err is why the place, which may have a stream, could not be asked.
	Err error
}

// FindOutlets looks for a stream in each cluster that a home has served. It reaches a cluster by one of the given accesses
// if that leads there, and otherwise by the way on record. It runs a login plugin on record only if it expects a stream.
func FindOutlets(ctx context.Context, h *site.Home, stateNamespace string, given ...cluster.Access) ([]Outlet, error) {
	places, err := servedPlaces(ctx, h, stateNamespace)
	if err != nil {
		return nil, err
	}
	outlets := make([]Outlet, len(places))
	err = parallel.Each(parallel.NoLimit, places, func(i int, at servedPlace) error {
		o := &outlets[i]
		o.Cluster = at.cluster.Target.Label()
		if o.Stream, o.Err = at.find(ctx, h, given); o.Stream != nil {
			o.Config, o.Err = o.Stream.configFor(h, at.cluster.ID, false)
		}
		if o.Err != nil {
			o.Stream = nil
		}
		return nil
	})
	return outlets, errors.Join(err, context.Cause(ctx))
}

func (at servedPlace) find(ctx context.Context, h *site.Home, given []cluster.Access) (*Stream, error) {
	access, isGiven := at.choose(given)
	expected := at.memory.expectsStream() || isGiven && at.memory.Presence != Absent
	c, err := cluster.Locate(access)
	switch plugin := err == nil && c.UsesPlugin(); {
	case !expected && plugin && !isGiven:
		return nil, nil
	case !expected && !plugin:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, unlikelyTimeout)
		defer cancel()
	}
	access.Ledger = h.Ledger.ID()
	reached, err := site.Revisit(ctx, at.cluster.ID, at.cluster.Target, access)
	if err == nil {
		return Find(ctx, h.Dir, Place{reached.Cluster, at.stateNamespace}, Patiently)
	}
	if !expected {
		return nil, nil
	}
	return nil, fmt.Errorf("%w; if that cluster is gone for good, delete %s", err, at.memory.file)
}

// choose returns the first of some accesses that may lead to the place, or else the one on record and false.
func (at servedPlace) choose(given []cluster.Access) (access cluster.Access, isGiven bool) {
	for _, access := range given {
		if c, err := cluster.Locate(access); err == nil && c.Target.MayBeSameCluster(at.cluster.Target) {
			return access, true
		}
	}
	return site.LastAccess(at.cluster.Target), false
}

// LagOf counts the events of a cluster that its stream has yet to acknowledge. It contacts nobody,
// and reports false if the home remembers no stream at that place.
func LagOf(ctx context.Context, h *site.Home, target events.Target, stateNamespace string) (lag mirror.Lag, known bool, err error) {
	memory := Recall(h.Dir, target, stateNamespace)
	if memory.Presence != Present {
		return lag, false, nil
	}
	ids, err := clusterIDs(ctx, h, target)
	if err != nil {
		return lag, true, err
	}
	lag.Server = memory.Name
	acknowledged := mirror.Through(mirror.Tunnel{ID: placeID(target, stateNamespace)}).Acknowledged(h.Dir)
	for e, err := range h.Ledger.Events(ctx, ledger.Query{After: acknowledged.Head.Seq}) {
		if err != nil {
			return lag, true, err
		}
		if slices.Contains(ids, e.Cluster) {
			lag.Events++
		}
	}
	return lag, true, nil
}
