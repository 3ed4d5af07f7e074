package object

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/podlog"
)

// establishing is how long new CRDs are looked for in discovery, before they are asked why they are not there.
const establishing = 5 * time.Second

// Await waits until some objects satisfy a judge, and have for minReady. The diagnoser, which may be nil, looks into their trouble.
func (c *Client) Await(ctx context.Context, subjects []health.Subject, judge health.Judge, diagnoser *health.Diagnoser, minReady time.Duration) error {
	return health.Waiter{Watches: c.watches, Progress: c.waiting, Diagnoser: diagnoser, MinReady: minReady}.Wait(ctx, subjects, judge)
}

// AwaitHook is [Client.Await] for the objects of a hook, whose logs the diagnoser shows as a policy says.
func (c *Client) AwaitHook(ctx context.Context, subjects []health.Subject, judge health.Judge, diagnoser *health.Diagnoser, logs podlog.Policy) error {
	return health.Waiter{Watches: c.watches, Progress: c.waiting, Diagnoser: diagnoser, HookLogs: &logs}.Wait(ctx, subjects, judge)
}

// Holds reports whether some objects satisfy a judge now.
func (c *Client) Holds(ctx context.Context, subjects []health.Subject, judge health.Judge) bool {
	return c.watches.Holds(ctx, subjects, judge)
}

// RunOf says how far a Job or a Pod has come.
func (c *Client) RunOf(ctx context.Context, s health.Subject) (health.Run, error) {
	return c.watches.RunOf(ctx, s)
}

// AwaitKinds gives discovery a moment to show some kinds. Whoever needs one that does not come will report it.
func (c *Client) AwaitKinds(ctx context.Context, kinds []schema.GroupVersionKind) {
	mapper := c.clients.Mapper
	_ = wait.PollUntilContextTimeout(ctx, discoveryPoll, discoveryLag, true, func(context.Context) (bool, error) {
		missing := slices.ContainsFunc(kinds, func(kind schema.GroupVersionKind) bool {
			_, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
			return err != nil
		})
		if missing {
			mapper.Reset()
		}
		return !missing, nil
	})
}

// AwaitServed waits until discovery shows the new CRDs among some targets, and returns the targets that remain to be waited for.
// Discovery shows only established CRDs, and to watch large ones instead would load the server while it works on them.
func (c *Client) AwaitServed(ctx context.Context, targets []*Target) []*Target {
	targets = slices.Clone(targets)
	isNew := func(t *Target) bool { return IsCRD(t.Object) && t.Created }
	_ = wait.PollUntilContextTimeout(ctx, discoveryPoll, establishing, true, func(context.Context) (bool, error) {
		c.clients.Mapper.Reset()
		targets = slices.DeleteFunc(targets, func(t *Target) bool { return isNew(t) && c.serves(t) })
		i := slices.IndexFunc(targets, isNew)
		if i >= 0 {
			c.waiting(targets[i].String() + " (not established)")
		}
		return i < 0, nil
	})
	return targets
}

// serves reports whether a CRD's kind is served, and not by another CRD that has the same kind.
func (c *Client) serves(crd *Target) bool {
	mapping, err := c.clients.Mapper.RESTMapping(DefinedKind(crd.Want))
	return err == nil && mapping.Resource.GroupResource().String() == crd.Name
}
