package action

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/events"
)

// CheckHealth waits until all the objects exist and are ready, or one has failed.
func CheckHealth(ctx context.Context, objects []events.Object, timeout time.Duration, waiter health.Waiter) error {
	clients := waiter.Diagnoser.Clients
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %s", ErrTimeout, timeout))
	defer cancel()
	var subjects []health.Subject
	for _, o := range objects {
		var mapping *meta.RESTMapping
		what := fmt.Sprintf("%s (the cluster does not serve its kind)", o)
		if wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
			mapping, _ = clients.Mapping(schema.GroupKind{Group: o.Group, Kind: o.Kind})
			if mapping == nil {
				waiter.Progress(what)
			}
			return mapping != nil, nil
		}) != nil {
			return fmt.Errorf("%w while waiting for %s", context.Cause(ctx), what)
		}
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			o.Namespace = ""
		}
		subjects = append(subjects, health.Subject{Object: o, Client: clients.Dynamic.Resource(mapping.Resource).Namespace(o.Namespace)})
	}
	waiter.Diagnoser.NoteEarlierTrouble(ctx, subjects)
	return waiter.Wait(ctx, subjects, health.Healthy)
}
