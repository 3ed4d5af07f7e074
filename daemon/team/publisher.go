package team

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// Role says on whose behalf a [Publisher] works.
type Role int

const (
	// Command sends what it is told of, and does not wait for a stream that is down.
	Command Role = iota
	// AutomaticDaemon follows the ledger. It believes a home that remembers having found no stream, as the command
	// that started it has just looked.
	AutomaticDaemon
	// Daemon follows the ledger, and also sends what earlier processes have left, in any cluster.
	Daemon
)

// Publisher sends a home's events, in the background, to the streams of the clusters that they are about. Each stream
// gets its own cluster's events, and only stand-ins for the others.
type Publisher struct {
	home *site.Home
	role Role
	// stateNamespace is for the events that name none.
	stateNamespace string
	log            *slog.Logger

	// life ends with Finish, and finishing at its start.
	life, finishing     context.Context
	end, startFinishing context.CancelFunc
	following           sync.WaitGroup
	// followed is the last event that a daemon's publisher has seen.
	followed uint64

	mu         sync.Mutex
	deliveries map[destination]*delivery
}

// destination is a place, by the id that the ledger has for its cluster.
type destination struct{ cluster, stateNamespace string }

// StartPublisher returns a publisher, which contacts no cluster until it has a reason to. The caller calls [Publisher.Finish].
func StartPublisher(h *site.Home, role Role, stateNamespace string, log *slog.Logger) *Publisher {
	p := &Publisher{home: h, role: role, stateNamespace: stateNamespace, log: log, deliveries: map[destination]*delivery{}}
	p.life, p.end = context.WithCancel(context.Background())
	p.finishing, p.startFinishing = context.WithCancel(p.life)
	if role != Command {
		p.following.Go(func() {
			if err := parallel.Safely(p.follow); err != nil {
				log.Error("events are not sent to the team's stream", "error", err)
			}
		})
	}
	return p
}

// Reached has the publisher look for the stream of a cluster that is about to get events, with the login that is at hand.
func (p *Publisher) Reached(at *site.Site) {
	p.deliveryTo(destination{at.ID, p.stateNamespace}, at)
}

// Appended tells the publisher of a new event.
func (p *Publisher) Appended(e events.Event) {
	if e.Cluster == "" || e.Local() {
		return
	}
	d := p.deliveryTo(destination{e.Cluster, cmp.Or(e.StateNamespace, p.stateNamespace)}, nil)
	d.due.Store(true)
	// A command looks only once, unless it may be the one that installs the daemon's chart.
	if p.role != Command || bytes.Contains(e.Data, []byte(PublisherSecret)) {
		d.stale.Store(true)
	}
}

// deliveryTo starts the delivery to a destination, unless there is one. The site is nil if it has not been reached.
func (p *Publisher) deliveryTo(to destination, at *site.Site) *delivery {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.deliveries[to] == nil {
		p.deliveries[to] = startDelivery(p, to, at)
	}
	return p.deliveries[to]
}

// follow takes up what waits in the ledger, and then each new event until the publisher finishes.
func (p *Publisher) follow() error {
	last, err := p.home.Ledger.Last(p.life)
	if err != nil {
		return err
	}
	p.followed = last.Head.Seq
	if err := p.resume(); err != nil {
		return err
	}
	for range p.home.Ledger.Changes(p.finishing) {
		_ = p.catchUp() // what it has not read is read at the next change
	}
	return p.catchUp()
}

func (p *Publisher) catchUp() error {
	for e, err := range p.home.Ledger.Events(p.life, ledger.Query{After: p.followed}) {
		if err != nil {
			return err
		}
		p.followed = e.Seq
		p.Appended(e)
	}
	return nil
}

// resume starts the deliveries that an earlier process may have left unfinished. An automatic daemon takes only those
// of the cluster that was seen last, since to reach another may take a login that nobody expects.
func (p *Publisher) resume() error {
	places, err := servedPlaces(p.life, p.home, p.stateNamespace)
	for _, at := range places {
		latest := at.cluster.ID == places[0].cluster.ID
		if latest || p.role == Daemon && at.memory.expectsStream() {
			p.deliveryTo(destination{at.cluster.ID, at.stateNamespace}, nil).due.Store(true)
		}
	}
	return err
}

// Finish sends what is left until ctx ends, and returns an error if some events still wait for a stream.
func (p *Publisher) Finish(ctx context.Context) error {
	defer p.end()
	p.startFinishing()
	p.following.Wait()
	p.mu.Lock()
	all := slices.Collect(maps.Values(p.deliveries))
	p.mu.Unlock()
	errs := make([]error, len(all))
	err := parallel.Each(parallel.NoLimit, all, func(i int, d *delivery) error {
		errs[i] = d.finish(ctx)
		return nil
	})
	return errors.Join(append(errs, err)...)
}

// clusterIDs returns all the ids that a ledger has for a cluster.
func clusterIDs(ctx context.Context, h *site.Home, target events.Target) (ids []string, err error) {
	known, err := home.Read(ctx, h.Home, projector.Clusters)
	for _, c := range known {
		if c.ID != events.LocalCluster && c.Target.Resembles(target) {
			ids = append(ids, c.ID)
		}
	}
	return ids, err
}
