package helm

import (
	"context"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/events"
)

// work is one try at a release, under the context that stops it.
type work struct {
	*Client
	Try
	ctx     context.Context
	history *history
	// writer lets a write that is in flight at a stop have its answer.
	writer dynamic.Interface
	// generated lists the objects whose names were generated in this try.
	generated []events.Object
	// adoptedUnrecorded lists those of Adopted that only Helm's records have.
	adoptedUnrecorded []events.Object
	// firstListed is worked out only if an undo has an object to delete.
	firstListed func() map[events.Object]int
	// kept names, for the outcome, each object that the try has left because it holds stored data or was adopted.
	kept []string
	// remaining returns the revision that the release is left with, which in an uninstall is nil.
	remaining func() *release.Release
}

func (c *Client) newWork(ctx context.Context, t Try, h *history) *work {
	c.learnHistory(h)
	// The same config has made the other clients.
	writer := dynamic.NewForConfigOrDie(c.Clients.Stoppable(ctx))
	unrecorded := h.adoptedBeyond(t.Adopted)
	t.Adopted = slices.Concat(t.Adopted, unrecorded)
	w := &work{Client: c, Try: t, ctx: ctx, history: h, writer: writer, adoptedUnrecorded: unrecorded}
	w.remaining = func() *release.Release { return nil }
	w.firstListed = sync.OnceValue(w.findFirstListed)
	return w
}
