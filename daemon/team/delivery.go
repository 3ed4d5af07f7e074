package team

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// The pause between two looks for a stream doubles from the first of these to the second, while they fail.
const (
	firstLookPause   = 2 * time.Second
	longestLookPause = time.Minute
)

// delivery looks for the stream at one destination, and publishes to it once it is found.
type delivery struct {
	*Publisher
	to destination
	// due is set once there are events for the destination, and stale if it may have got a stream since the last look.
	due, stale atomic.Bool

	// searched is closed when the search has ended. The fields below belong to the search until then.
	searched chan struct{}
	// site is nil until the cluster has been reached.
	site *site.Site
	// err is why the last look failed.
	err error
	// stopPublishing is set once a stream has been found.
	stopPublishing func(context.Context) error
}

func startDelivery(p *Publisher, to destination, at *site.Site) *delivery {
	d := &delivery{Publisher: p, to: to, site: at, searched: make(chan struct{})}
	go func() {
		defer close(d.searched)
		d.search()
	}()
	return d
}

// search looks for the stream until it has one. It looks again only after a failure, or when its answer is stale.
func (d *delivery) search() {
	d.look()
	for pause := firstLookPause; d.stopPublishing == nil; {
		select {
		case <-time.After(pause):
		case <-d.finishing.Done():
			if d.stale.Load() {
				d.look()
			}
			return
		}
		if d.stale.Load() || d.err != nil {
			d.look()
		}
		pause = min(2*pause, longestLookPause)
		if d.err == nil {
			pause = firstLookPause
		}
	}
}

func (d *delivery) look() {
	d.stale.Store(false)
	failedBefore := d.err != nil
	d.err = parallel.Safely(func() error {
		stream, err := d.find(d.life)
		if stream == nil {
			return err
		}
		config, err := stream.configFor(d.home, d.site.ID, d.role == Command)
		if err == nil {
			d.stopPublishing = mirror.PublishInBackground(d.home.Ledger, config, "", d.log)
		}
		return err
	})
	if d.err != nil && !failedBefore && d.life.Err() == nil {
		d.log.Warn("the team's stream has not been reached", "error", d.err)
	}
}

func (d *delivery) find(ctx context.Context) (*Stream, error) {
	if d.site == nil {
		if reached, err := d.reach(ctx); !reached {
			return nil, err
		}
	}
	stream, err := Find(ctx, d.home.Dir, Place{d.site.Cluster, d.to.stateNamespace}, Patiently)
	if errors.Is(err, ErrUnknown) {
		Recall(d.home.Dir, d.site.Target, d.to.stateNamespace).replace(Memory{Presence: Unknown})
	}
	return stream, err
}

// reach goes to the cluster by the way that is on record. It returns neither true nor an error if there is no need to.
func (d *delivery) reach(ctx context.Context) (reached bool, err error) {
	known, err := home.Read(ctx, d.home.Home, projector.Clusters)
	i := slices.IndexFunc(known, func(c *projector.Cluster) bool { return c.ID == d.to.cluster })
	if i < 0 {
		return false, err
	}
	target := known[i].Target
	memory := Recall(d.home.Dir, target, d.to.stateNamespace)
	if memory.Presence == Absent && d.role == AutomaticDaemon {
		return false, nil
	}
	access := site.LastAccess(target)
	access.Ledger = d.home.Ledger.ID()
	d.site, err = site.Revisit(ctx, d.to.cluster, target, access)
	if err != nil && memory.expectsStream() {
		return false, err
	}
	return err == nil, nil
}

// finish returns an error if events that are due have not been sent when ctx ends.
func (d *delivery) finish(ctx context.Context) (err error) {
	select {
	case <-d.searched:
		err = d.stop(ctx)
	case <-ctx.Done():
		err = fmt.Errorf("%w: no answer in time", ErrUnknown)
		go func() {
			<-d.searched
			_ = d.stop(ctx) // it only closes the connection by now
		}()
	}
	if !d.due.Load() {
		return nil
	}
	return err
}

func (d *delivery) stop(ctx context.Context) error {
	if d.stopPublishing == nil {
		return d.err
	}
	return d.stopPublishing(ctx)
}
