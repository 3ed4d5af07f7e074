package deploy

import (
	"context"
	"errors"
	"slices"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// NeedsCluster reports whether a package can be deployed only to a cluster.
// As in Zarf, actions and files need none, even a wait for an object.
func NeedsCluster(pkg *spec.Package) bool {
	return pkg.Mirrored || slices.ContainsFunc(pkg.Components, func(c spec.Component) bool {
		return c.Selected && len(c.Charts)+len(c.Checks)+len(c.Injections) > 0
	})
}

// DropLocalCopy takes the components that a deploy has just put on a cluster's
// record off the package's local one, so that they are listed and removed once.
// It runs no action. If the local record is busy, the next deploy does it.
func DropLocalCopy(ctx context.Context, c session.Caller, deployed session.Result) error {
	key := deployed.Package.Key
	if key.Local() || deployed.Operation.End.Outcome != events.Succeeded {
		return nil
	}
	key.Cluster = events.LocalCluster
	if local, err := c.Home.Package(ctx, key); err != nil || !local.Live() {
		return err
	}
	lock, err := c.Home.LockSoon(ctx, key)
	if errors.Is(err, home.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Release()

	writer := c.Writer()
	writer.Appended = func(events.Event) {} // as progress, it would read like a real removal
	appended, err := writer.Record(ctx, key, func(local *projector.Package) (string, []events.Payload) {
		return session.NewID(), handOver(local, deployed)
	})
	if len(appended) > 0 {
		c.Notice(key.Package + " was deployed without a cluster before; this cluster's record replaces that one")
	}
	return err
}

// handOver returns a whole removal, without steps, of the local components that were deployed.
func handOver(local *projector.Package, deployed session.Result) []events.Payload {
	moved := slices.DeleteFunc(slices.Clone(deployed.Operation.Deploys), func(name string) bool { return local.Component(name) == nil })
	if local.Unfinished() || len(moved) == 0 {
		return nil
	}
	return []events.Payload{
		events.OperationStarted{
			Kind: events.Remove, Target: local.Target, Removes: moved,
			Message: "no action runs, as the record moves to the cluster at " + deployed.Package.Target.Server,
		},
		events.OperationFinished{Outcome: events.Succeeded, Reason: events.ReasonRemoved},
		events.ProjectionAbandoned{},
	}
}
