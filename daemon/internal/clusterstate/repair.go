package clusterstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// ErrDiverged is wrapped for a missing secret that only a rebuild may restore.
var ErrDiverged = errors.New("the package secret is missing")

// RepairLevel says how far a caller may go in repairing a secret.
type RepairLevel int

const (
	// ForDisplay is for a preview while another process has the package, whose operation may still end.
	ForDisplay RepairLevel = iota
	// ForQuery records what others did, and writes nothing to the cluster.
	ForQuery
	// ForDaemon also restores a secret that was clearly lost.
	ForDaemon
	// ForOperation also restores one when nothing speaks against it.
	ForOperation
	// ForRebuild also records that releases have changed.
	ForRebuild
)

// repair is what a finding calls for. It is zero if nothing may be done.
type repair struct {
	// summary says what it is, in the past tense.
	summary  string
	payloads []events.Payload
	// write is set if the secret is to be written after the payloads are on record.
	write bool
}

func planRepair(p *projector.Package, f Finding, level RepairLevel, target events.Target, now time.Time) repair {
	switch missing := f.State == Missing; {
	case f.State == Foreign && level == ForDisplay:
		return repair{"read that writer's state", secret.Glimpse(p, f.Stored, f.releases, target, now), false}
	case f.State == Foreign:
		return repair{"recorded that writer's state", secret.Adopt(p, f.Stored, f.releases, target, now), false}
	case f.Removed():
		return repair{"recorded the removal", []events.Payload{events.RemovalObserved{}}, false}
	case missing && f.verdict == secret.Diverged && level >= ForRebuild:
		return repair{"recorded the difference and restored the secret", []events.Payload{secret.Realign(p, f.releases, target)}, true}
	case missing && (f.verdict == secret.Lost && level >= ForDaemon || f.verdict == secret.Undecided && level >= ForOperation):
		return repair{"restored the secret", nil, true}
	case f.State == Behind && level >= ForDaemon:
		return repair{"updated the secret", nil, true}
	}
	return repair{}
}

// Tracker reads a package from its ledger and its projection together.
type Tracker struct {
	Projection
	Key    events.Key
	Target events.Target
	Home   *home.Home
}

// Preview returns the state that catching up with the cluster would give, unsealed, and records nothing.
func (t Tracker) Preview(ctx context.Context, actor events.Actor, level RepairLevel) (*projector.Package, error) {
	p, err := t.Home.Package(ctx, t.Key)
	if err != nil {
		return nil, err
	}
	p = t.Home.Unsealed(p)
	found, err := t.Inspect(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, payload := range planRepair(p, found, level, t.Target, time.Now().UTC()).payloads {
		e, err := events.New(t.Key, "", actor, payload)
		if err == nil {
			err = p.Apply(e)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Repairer is a tracker in the hands of the package's owner.
type Repairer struct {
	Tracker
	Owner *engine.Owner
	// Writable is unset if the state namespace is gone, and nothing can be written to it.
	Writable bool
}

// CatchUp records what others have done to the package, and repairs its secret.
// From [ForOperation] on, a difference that it may not repair is an [ErrDiverged].
func (r Repairer) CatchUp(ctx context.Context, level RepairLevel) (Finding, error) {
	r.forget()
	p, err := r.Home.Package(ctx, r.Key)
	if err != nil {
		return Finding{Key: r.Key}, err
	}
	f, err := r.Inspect(ctx, p)
	if err != nil {
		return f, err
	}
	planned := planRepair(r.Home.Unsealed(p), f, level, r.Target, time.Now().UTC())
	if planned.summary == "" && f.State != InSync && level >= ForOperation {
		return f, fmt.Errorf("%w and %s; check that, then run `decklog rebuild %s` to record it", ErrDiverged, f.Detail, r.Key.Package)
	}
	if planned.write && !r.Writable {
		return f, nil
	}
	if _, err := r.Owner.Record(home.Always("", planned.payloads...)); err != nil {
		return f, err
	}
	f.Repair = planned.summary
	if planned.write {
		return f, r.projectAndRecord(ctx, f.State == Missing)
	}
	return f, nil
}

// Repair is like CatchUp, and also brings the Package resource up to date.
func (r Repairer) Repair(ctx context.Context, level RepairLevel) (Finding, error) {
	found, err := r.CatchUp(ctx, level)
	if err != nil || level == ForQuery || !r.Writable || found.State == Missing && found.Repair == "" {
		return found, err
	}
	p, err := r.Home.Package(ctx, r.Key)
	if err != nil {
		return found, err
	}
	return found, r.SyncResource(ctx, p)
}

// Conclude brings the cluster in line with an operation that has ended or, if
// another writer has moved on, the ledger in line with the cluster.
func (r Repairer) Conclude(ctx context.Context, p *projector.Package) error {
	if p.Operation.Superseded == "" {
		if err := r.projectAndRecord(ctx, false); !errors.As(err, new(engine.SupersededError)) {
			return err
		}
	}
	if err := r.Home.DeleteOperationFiles(r.Key); err != nil {
		return err
	}
	_, err := r.CatchUp(ctx, ForOperation)
	return err
}

// projectAndRecord is for a package with no open operation.
func (r Repairer) projectAndRecord(ctx context.Context, restored bool) error {
	if _, err := r.Project(ctx); err != nil {
		return err
	}
	// Until now, recovery might have needed them to reach the cluster.
	if err := r.Home.DeleteOperationFiles(r.Key); err != nil {
		return err
	}
	_, err := r.Owner.Record(home.Always("", r.projected(restored)))
	return err
}
