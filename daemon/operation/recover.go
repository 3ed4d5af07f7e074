package operation

import (
	"context"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/interruption"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/takeover"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

// LeaseTimeout is a lock timeout that outlasts the Lease of a dead owner on another machine.
var LeaseTimeout = session.LeaseTimeout

// Rescue is a release's newest revision as it was found, and what became of it.
type Rescue = takeover.Rescue

// Recover finishes what a dead owner left of a package. It goes by the first
// way that leads to the package's cluster: the caller's, if given, or else the
// one on record. If neither does, it records why and returns that as an error.
func (r *Runner) Recover(ctx context.Context, key events.Key, caller *cluster.Access) (Result, error) {
	return takeover.Recover(ctx, r.caller(), key, caller)
}

// Abandon closes a dead owner's operation without touching the cluster.
func (r *Runner) Abandon(ctx context.Context, key events.Key) (Result, error) {
	return takeover.Abandon(ctx, r.caller(), key)
}

// CancelOperation asks the owner of a package's open operation in this home to stop, and
// returns that operation's id, or "" if none is open. It does not wait.
func (r *Runner) CancelOperation(ctx context.Context, key events.Key) (string, error) {
	return takeover.CancelOperation(ctx, r.caller(), key)
}

// CancelElsewhere asks whichever machine has a package's Lease to cancel its operation, and returns
// that operation's id, or "" if the Lease is free. It waits for the operation's end, for at most
// LockTimeout, and records the outcome. If that machine is gone, it settles the operation.
func (r *Runner) CancelElsewhere(ctx context.Context, at *Site, key events.Key) (string, error) {
	return takeover.CancelElsewhere(ctx, r.caller(), at, key)
}

// Reclaim settles the operation that another ledger has abandoned on a package, and carries out its
// failure policy or goes on with its removal. Without such an operation, the result has no package. It returns
// [ErrOwned] if that operation's Lease does not run out.
func (r *Runner) Reclaim(ctx context.Context, at *Site, key events.Key) (Result, error) {
	return takeover.Reclaim(ctx, r.caller(), at, key)
}

// SettleWhenGone is like [Runner.Reclaim], but waits for as long as the other ledger's owner
// lives, and does not compete for its Lease. If the operation ends, the result has no package.
func (r *Runner) SettleWhenGone(ctx context.Context, at *Site, key events.Key) (Result, error) {
	return takeover.SettleWhenGone(ctx, r.caller(), at, key)
}

// RecordInterruptions signs a record of how far each settled operation in a cluster got, by the events that a
// shared mirror has of it. The record accounts for the events that the dead owner could not sign. Without a Signer it does nothing.
func (r *Runner) RecordInterruptions(ctx context.Context, at *Site, shared mirror.Config) error {
	return interruption.Record(ctx, r.caller(), at, shared)
}

// Rescue marks a release's newest revision failed, if that is unfinished and
// confirm returns nil. Only a person can know that its writer is gone.
func (r *Runner) Rescue(ctx context.Context, at *Site, name events.Release, confirm func(Rescue) error) (Rescue, error) {
	return takeover.RescueRelease(ctx, r.caller(), at, name, confirm)
}
