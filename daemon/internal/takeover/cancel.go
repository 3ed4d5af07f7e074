package takeover

import (
	"context"
	"errors"
	"fmt"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/daemon/internal/rebuild"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// CancelOperation asks the owner of a package's open operation in this home to stop, and
// returns that operation's id, or "" if none is open. It does not wait.
func CancelOperation(ctx context.Context, c session.Caller, key events.Key) (operation string, err error) {
	_, err = c.Writer().Record(ctx, key, func(p *projector.Package) (string, []events.Payload) {
		if p.Open() {
			operation = p.Operation.ID
		}
		return engine.RequestCancel("decklog cancel")(p)
	})
	return operation, err
}

// CancelElsewhere asks whichever machine has a package's Lease to cancel its operation, and returns
// that operation's id, or "" if the Lease is free. It waits for the operation's end, for at most
// LockTimeout, and records the outcome. If that machine is gone, it settles the operation.
func CancelElsewhere(ctx context.Context, c session.Caller, at *site.Site, key events.Key) (operation string, err error) {
	clients, err := at.Connect(ctx, cluster.Options{})
	if err != nil {
		return "", err
	}
	lease, err := clients.LeaseState(ctx, key)
	switch {
	case err != nil || !lease.Held():
		return "", inventory.ExplainForbidden(err, key.StateNamespace)
	case lease.Operation == "":
		return "", badinput.Errorf("%s has %s, with a decklog that is too old to be cancelled from another home; cancel it on that machine", lease.Holder, key.Package)
	}

	request := cluster.CancelRequest{Operation: lease.Operation, Actor: c.Actor, Origin: events.Origin{KubernetesUser: clients.WhoAmI(ctx), CIRun: c.CIRun}}
	asked := events.CancelRequested{Via: session.ViaCluster, Origin: request.Origin, Owner: lease.Holder, Target: at.Target}
	if _, err := c.Writer().Record(ctx, key, home.Always(request.Operation, asked)); err != nil {
		return "", err
	}
	if err := clients.RequestCancel(ctx, key, request); err != nil {
		return "", inventory.ExplainForbidden(err, key.StateNamespace)
	}
	waiting, stop := c.LockContext(ctx)
	defer stop()
	runOut, err := clients.AwaitLeaseEnd(waiting, key, func(now cluster.LeaseState) bool { return now.Operation == request.Operation })
	if err != nil {
		return request.Operation, fmt.Errorf("%s: %w, waiting for operation %s to end; the cancel stands", key.Package, err, request.Operation)
	}
	if runOut.Held() {
		c.Notice(key.Package + ": the Lease has run out, so its machine is gone")
		if _, err := settle(ctx, c, at, key, session.Terms{RunOut: &runOut}, giveUp); !errors.Is(err, session.ErrOwned) {
			return request.Operation, err
		}
	}
	_, err = rebuild.Refresh(ctx, c, at, key)
	return request.Operation, err
}
