package mirror

import (
	"context"
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// audience is the clusters whose events a stream is to have. Its zero value is all of them.
type audience struct {
	Limited  bool     `json:"limited,omitempty"`
	Clusters []string `json:"clusters,omitempty"`
}

func (p *Publisher) audience(ctx context.Context) (audience, error) {
	if p.clusters == nil {
		return audience{}, nil
	}
	ids, err := p.clusters(ctx)
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" || id == events.LocalCluster })
	slices.Sort(ids)
	return audience{Limited: true, Clusters: slices.Compact(ids)}, err
}

func (a audience) equal(other audience) bool {
	return a.Limited == other.Limited && slices.Equal(a.Clusters, other.Clusters)
}

// sieve returns a function that tells which of a ledger's events are for the audience. It is quickest for events in order.
func (a audience) sieve(ctx context.Context, l *ledger.Ledger) func(events.Event) (bool, error) {
	if !a.Limited {
		return func(events.Event) (bool, error) { return true, nil }
	}
	var previous events.Event
	read := func(seq uint64) (e events.Event, err error) {
		if seq == previous.Seq {
			return previous, nil
		}
		err = l.View(ctx, func(v *ledger.View) (err error) {
			e, err = v.Event(seq)
			return err
		})
		return e, err
	}
	return func(e events.Event) (bool, error) {
		cluster, err := ledger.ClusterOf(e, read)
		previous = e
		return slices.Contains(a.Clusters, cluster), err
	}
}

// countAfter counts the events for the audience that follow one.
func (a audience) countAfter(ctx context.Context, l *ledger.Ledger, seq uint64) (n uint64, err error) {
	if !a.Limited {
		last, err := l.Last(ctx)
		return last.Head.Seq - min(seq, last.Head.Seq), err
	}
	shows := a.sieve(ctx, l)
	for e, err := range l.Events(ctx, ledger.Query{After: seq}) {
		if err != nil {
			return 0, err
		}
		if shown, err := shows(e); err != nil {
			return 0, err
		} else if shown {
			n++
		}
	}
	return n, nil
}
