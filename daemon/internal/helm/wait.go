package helm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// A new kind shows in discovery a moment after its CRD is established.
const (
	discoveryLag  = 2 * time.Second
	discoveryPoll = 50 * time.Millisecond
)

func (w *work) readiness() health.Judge {
	plain := cmp.Or(w.Style.Plain, &spec.ChartOptions{})
	return health.Applied(func(obj *unstructured.Unstructured) (string, error) {
		switch {
		case plain.LegacyWait && isCustom(events.Object{Group: obj.GroupVersionKind().Group}):
			return "", nil
		case plain.WaitForJobs:
			return health.ReadyWithJobs(obj)
		}
		return health.Ready(obj)
	})
}

// waiter returns a waiter that does not look into what it waits for.
func (w *work) waiter() health.Waiter { return health.Waiter{Watches: w.Watches, Progress: w.Waiting} }

// minReady does not hold for the steps that undo a failure, as what they bring back may never have met it.
func (w *work) minReady() time.Duration {
	if w.Step.Cleanup || w.Step.NoWait {
		return 0
	}
	return time.Duration(w.Policy.MinReady)
}

func (w *work) await(targets []*target, judge health.Judge, minReady time.Duration) error {
	waiter := w.waiter()
	waiter.Diagnoser, waiter.MinReady = w.Diagnoser, minReady
	return waiter.Wait(w.ctx, subjectsOf(targets), judge)
}

// awaitReady also waits until discovery shows the kinds that CRDs among the
// targets define, since the next render may ask for them.
func (w *work) awaitReady(targets []*target) error {
	if err := w.await(targets, w.readiness(), w.minReady()); err != nil {
		return err
	}
	var kinds []schema.GroupVersionKind
	for _, t := range targets {
		if isCRD(t.Object) {
			kinds = append(kinds, definedKind(t.want).WithVersion(""))
		}
	}
	w.awaitKinds(kinds)
	return nil
}

// awaitKinds gives discovery a moment to show some kinds. Whoever needs one
// that does not come will report it.
func (w *work) awaitKinds(kinds []schema.GroupVersionKind) {
	mapper := w.Clients.Mapper
	_ = wait.PollUntilContextTimeout(w.ctx, discoveryPoll, discoveryLag, true, func(context.Context) (bool, error) {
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
