package helm

import (
	"context"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
)

// lookTimeout bounds a look at a release that nothing else depends on.
const lookTimeout = 15 * time.Second

// Unhealthy returns the objects of a release's newest revision that are not ready now, or whose pods are in trouble.
func (c *Client) Unhealthy(ctx context.Context, name events.Release) ([]health.Pending, error) {
	h, err := c.history(ctx, name)
	if err != nil || h.latest() == nil {
		return nil, err
	}
	manifest, err := parse(h.latest().Manifest)
	if err != nil {
		return nil, err
	}
	return c.inspect(ctx, name, h, manifest)
}

// IsHealthy reports whether a release's newest revision is deployed, and its objects are ready now.
func (c *Client) IsHealthy(ctx context.Context, name events.Release, s Snapshot) bool {
	return s.Found.Deployed.Exists() && s.Found.Deployed == s.Found.Latest && c.condition(ctx, name, s.seen) == reconcile.Ready
}

// condition takes one look at the objects of a release's newest revision. An error counts as not ready.
func (c *Client) condition(ctx context.Context, name events.Release, h *history) reconcile.Condition {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	manifest, err := parse(h.latest().Manifest)
	if err != nil {
		return reconcile.NotReady
	}
	pending, err := c.inspect(ctx, name, h, slices.DeleteFunc(slices.Clone(manifest), isInert))
	switch {
	case err == nil && len(pending) == 0:
		return reconcile.Ready
	case slices.ContainsFunc(pending, health.Pending.Troubled):
		return reconcile.Troubled
	}
	return reconcile.NotReady
}

// isInert reports whether an object is ready as soon as it exists. A custom resource only looks so until it has a status.
func isInert(d document) bool {
	missing, err := health.Ready(d.Unstructured)
	return missing == "" && err == nil && !isCustom(events.Object{Group: d.GroupVersionKind().Group})
}

func (c *Client) inspect(ctx context.Context, name events.Release, h *history, manifest []document) (_ []health.Pending, err error) {
	w := c.newWork(ctx, Try{Step: events.Step{StepRef: events.StepRef{Release: name}}}, h)
	var subjects []health.Subject
	var absent []health.Pending
	for _, d := range manifest {
		s := health.Subject{Object: c.object(d.Unstructured, name.Namespace)}
		s.Seen, err = w.fetch(&s)
		switch {
		case err != nil:
			return nil, err
		case s.Seen != nil:
			subjects = append(subjects, s)
		case !health.Expires(d.Unstructured):
			absent = append(absent, health.Pending{Object: s.Object, Missing: "not found"})
		}
	}
	unhealthy, err := c.Watches.Inspect(ctx, subjects)
	return slices.Concat(unhealthy, absent), err
}
