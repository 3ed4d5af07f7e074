package daemon

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/cluster"
)

// follow calls changed with the name of each object that changes, and with
// everything whenever changes may have been missed. While the resource does
// not exist, it waits for appeared and makes no requests.
func (w *watcher) follow(ctx context.Context, kind schema.GroupVersionResource, namespace string, opts metav1.ListOptions,
	appeared <-chan struct{}, changed func(name string),
) {
	for delay := firstBackoff; ctx.Err() == nil; delay = min(2*delay, maxBackoff) {
		err := w.watch(ctx, kind, namespace, opts, changed)
		if err == nil {
			delay = firstBackoff / 4
		}
		retry := time.After(delay)
		if apierrors.IsNotFound(err) && delay > 4*firstBackoff {
			retry = nil
		} else if err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil && delay < maxBackoff {
			w.Log.Warn("cannot watch "+kind.Resource, "cluster", w.cluster, "error", err)
		}
		select {
		case <-retry:
		case <-appeared:
			delay = firstBackoff / 4
		case <-ctx.Done():
		}
	}
}

func (w *watcher) watch(ctx context.Context, kind schema.GroupVersionResource, namespace string, opts metav1.ListOptions, changed func(string)) error {
	site, err := w.reach(ctx)
	if err != nil {
		return err
	}
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	objects := clients.Metadata.Resource(kind).Namespace(namespace)
	list, err := objects.List(ctx, opts)
	if err != nil {
		return err
	}
	changed(everything)
	opts.ResourceVersion = list.ResourceVersion
	stream, err := objects.Watch(ctx, opts)
	if err != nil {
		return err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		object, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			break
		}
		changed(object.Name)
	}
	return nil
}
