// Package interruption puts on record how far the operations of dead owners got. Such an owner could not sign its
// last events. The record names the last of them by its hash, so the record's signature keeps them from changing.
package interruption

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// patience is how long the mirror has for its first answer.
const patience = 2 * time.Second

// Record appends and signs an [events.InterruptionRecorded] for each settled operation in a cluster that
// the mirror has without one. It does nothing if the caller has no signer, since only a signed record counts.
func Record(ctx context.Context, c session.Caller, at *site.Site, shared mirror.Config) error {
	if c.Signer == nil {
		return nil
	}
	all, err := operationsIn(ctx, c, at, shared)
	dead := settled(all)
	if err != nil || len(dead) == 0 {
		return err
	}
	m, err := mirror.Open(ctx, shared, "")
	if err != nil {
		return err
	}
	defer m.Close()
	stream, err := m.Snapshot(ctx)
	if err != nil {
		return err
	}
	recorded, err := recordedIn(
		c.Home.Ledger.Events(ctx, ledger.Query{Type: events.TypeInterruptionRecorded}),
		stream.Events(ctx, mirror.Filter{Type: events.TypeInterruptionRecorded}))
	if err != nil {
		return err
	}
	for _, op := range dead {
		if recorded[op.ID] || op.Ledger == c.Home.Ledger.ID() {
			continue
		}
		if err := recordOne(ctx, c, at, stream, op); err != nil {
			return err
		}
	}
	return nil
}

// operationsIn returns the operations in a cluster, from the mirror and the home together.
func operationsIn(ctx context.Context, c session.Caller, at *site.Site, shared mirror.Config) ([]*query.Outline, error) {
	team, err := query.ReadTeam(ctx, query.Stream{NATS: shared}, query.TeamOptions{Patience: patience})
	if err != nil {
		return nil, err
	}
	team = team.WithHome(&site.Home{Home: c.Home})
	clusters, err := team.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	entry := clusters.Locate(at.Target)
	if entry == nil {
		return nil, nil // nothing has happened in a cluster that no ledger knows
	}
	return query.FromFleet(team.LimitTo(clusters, entry.Identity), projector.Filter{}).Outlines(ctx, time.Time{}, time.Time{})
}

// settled returns the operations that a finished settling was for, and in turn those that an interrupted one among
// them was for. A settling that is merely open counts for nothing: anyone who may publish could have made it up,
// and could then have it accounted for too. A finished one fails the audit unless an allowed key has signed it.
func settled(all []*query.Outline) (dead []*query.Outline) {
	byID := map[string]*query.Outline{}
	for _, op := range all {
		byID[op.ID] = op
	}
	for _, op := range all {
		if op.Outcome != events.Succeeded && op.Outcome != events.Failed {
			continue
		}
		for op = byID[op.Settles]; op != nil && !slices.Contains(dead, op); op = byID[op.Settles] {
			dead = append(dead, op)
		}
	}
	return dead
}

// recordedIn returns the ids of the operations that some records are about.
func recordedIn(logs ...iter.Seq2[events.Event, error]) (map[string]bool, error) {
	recorded := map[string]bool{}
	for _, log := range logs {
		for e, err := range log {
			if err != nil {
				return nil, err
			}
			payload, _ := e.Payload() // a record that cannot be read accounts for nothing
			if record, ok := payload.(events.InterruptionRecorded); ok {
				recorded[record.Operation] = true
			}
		}
	}
	return recorded, nil
}

func recordOne(ctx context.Context, c session.Caller, at *site.Site, stream mirror.Snapshot, op *query.Outline) error {
	record := events.InterruptionRecorded{Operation: op.ID}
	for e, err := range stream.Events(ctx, mirror.Filter{Ledger: op.Ledger, Package: op.Key.Package}) {
		if err != nil {
			return err
		}
		if e.Operation == op.ID && e.Seq > record.Last.Head.Seq {
			record.Last = e.Mark()
		}
	}
	if record.Last.Ledger == "" {
		return nil
	}
	key := op.Key
	key.Cluster = at.ID
	if _, err := c.Writer().Record(ctx, key, home.Always("", record)); err != nil {
		return err
	}
	return c.SignHead(ctx)
}
