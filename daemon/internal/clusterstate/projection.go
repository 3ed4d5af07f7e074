package clusterstate

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Projection is where a package's state is shown outside the ledger: a [Store] in a cluster, or [Local].
type Projection interface {
	// Inspect compares a package's state with what is shown, and changes nothing.
	Inspect(context.Context, *projector.Package) (Finding, error)
	// Project shows the current state with the outlook of its open operation, and returns what it has shown.
	Project(context.Context) (projector.Shown, error)
	// SyncResource makes the Package resource match a state.
	SyncResource(context.Context, *projector.Package) error
	// HasCRD reports whether there may be a Package resource.
	HasCRD(context.Context) bool
	// Deletion returns the UID of the Package resource if it has been deleted, or "".
	Deletion(context.Context) (string, error)
	// Notifier returns notify, which posts the Kubernetes Events of an operation in the background,
	// and flush, which the caller must call when the operation has ended.
	Notifier(context.Context) (notify func(*projector.Operation, ...events.Event), flush func())

	// readSecret returns nil only if the package secret is definitely not there.
	readSecret(context.Context) (*corev1.Secret, error)
	// forget drops what is remembered of the last write, so that the next one reads first.
	forget()
	// projected returns the event which says that nothing is left to project.
	projected(restored bool) events.Payload
}

// Local is the projection of a package that has no cluster. It shows nothing, so only the ledger knows the package.
type Local struct {
	Key  events.Key
	Home *home.Home
}

// Inspect implements [Projection].
func (l Local) Inspect(_ context.Context, p *projector.Package) (Finding, error) {
	if p.Unprojected {
		return Finding{Key: l.Key, State: Behind}, nil
	}
	return Finding{Key: l.Key, State: InSync}, nil
}

// Project implements [Projection].
func (l Local) Project(ctx context.Context) (projector.Shown, error) {
	p, err := l.Home.Package(ctx, l.Key)
	return projector.Shown{State: p}, err
}

// SyncResource implements [Projection].
func (Local) SyncResource(context.Context, *projector.Package) error { return nil }

// HasCRD implements [Projection].
func (Local) HasCRD(context.Context) bool { return false }

// Deletion implements [Projection].
func (Local) Deletion(context.Context) (string, error) { return "", nil }

// Notifier implements [Projection].
func (Local) Notifier(context.Context) (notify func(*projector.Operation, ...events.Event), flush func()) {
	return func(*projector.Operation, ...events.Event) {}, func() {}
}

func (Local) readSecret(context.Context) (*corev1.Secret, error) { return nil, nil }
func (Local) forget()                                            {}
func (Local) projected(bool) events.Payload                      { return events.ProjectionAbandoned{} }
