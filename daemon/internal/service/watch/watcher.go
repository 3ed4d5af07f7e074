package watch

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/service/metawatch"
	"github.com/decklog/decklog/daemon/internal/service/queue"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/resource"
	"github.com/decklog/decklog/projector/secret"
)

const (
	// allPackages is the slug that stands for every package of the state namespace.
	allPackages = ""
	// reconcileInterval spaces the packages that are queued together, to spread their requests.
	reconcileInterval = 20 * time.Millisecond
)

// watcher reconciles the packages of one state namespace whenever their secrets or Package resources change.
// Each namespace has its own, so a broken cluster delays no other.
type watcher struct {
	packages  packages
	reconcile func(context.Context, *operation.Site, events.Key) error
	log       *slog.Logger

	slugs queue.Queue[string]
	// listed holds, by slug, the keys that were queued for allPackages, so that handling them needs no further list.
	listed sync.Map
}

func (w *watcher) run(ctx context.Context, keeper metawatch.Keeper) {
	w.slugs = queue.New[string](ctx)
	var watches sync.WaitGroup
	defer watches.Wait()
	for _, watch := range w.watches() {
		watches.Go(func() { keeper.Keep(ctx, watch) })
	}
	w.slugs.Work(ctx, w.handle, func(slug string, err error) {
		if !errors.Is(err, errBusy) {
			w.log.Warn("cannot reconcile a package", "package", slug, "error", err)
		}
	})
}

// watches returns the watches that queue the slug of each package that changes, and
// allPackages whenever changes may have been missed.
func (w *watcher) watches() []metawatch.Watch {
	queueAll := func(context.Context, *operation.Site, []metav1.ObjectMeta) error {
		w.slugs.Add(allPackages, 0)
		return nil
	}
	queueByName := func(prefix string) func(context.Context, metav1.ObjectMeta, bool) error {
		return func(_ context.Context, object metav1.ObjectMeta, _ bool) error {
			w.slugs.Add(strings.TrimPrefix(object.Name, prefix), 0)
			return nil
		}
	}
	crd := metawatch.NewCRD()
	crdSeen := func(absent bool) {
		crd.SetAbsent(absent)
		w.slugs.Add(allPackages, 0)
	}
	reach, namespace := w.packages.reach, w.packages.in.namespace
	return []metawatch.Watch{{
		Reach: reach, Resource: resource.CRDs(), FieldSelector: "metadata.name=" + resource.CRDName,
		OnList: func(_ context.Context, _ *operation.Site, crds []metav1.ObjectMeta) error {
			crdSeen(len(crds) == 0)
			return nil
		},
		OnChange: func(_ context.Context, _ metav1.ObjectMeta, deleted bool) error {
			crdSeen(deleted)
			return nil
		},
	}, {
		Reach: reach, Resource: resource.Packages(), Namespace: namespace, CRD: crd,
		OnList: queueAll, OnChange: queueByName(""),
	}, {
		Reach: reach, Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: namespace, LabelSelector: secret.Label,
		OnList: queueAll, OnChange: queueByName(secret.Name(events.Key{})),
	}}
}

func (w *watcher) handle(ctx context.Context, slug string) error {
	if slug == allPackages {
		return w.queueEach(ctx)
	}
	if key, ok := w.listed.LoadAndDelete(slug); ok {
		site, err := w.packages.reach(ctx)
		if err != nil {
			return err
		}
		return w.reconcile(ctx, site, key.(events.Key))
	}
	site, listed, err := w.packages.list(ctx, slug)
	for _, p := range listed {
		err = errors.Join(err, w.reconcile(ctx, site, p.Key))
	}
	return err
}

func (w *watcher) queueEach(ctx context.Context) error {
	site, listed, err := w.packages.list(ctx, allPackages)
	if site != nil {
		err = errors.Join(err, site.YieldToCRDDeletion(ctx))
	}
	for i, p := range listed {
		w.listed.Store(p.Slug(), p.Key)
		w.slugs.Add(p.Slug(), time.Duration(i)*reconcileInterval)
	}
	return err
}
