package daemon

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
)

// feed is the metadata of some objects in a cluster, and whom it goes to.
type feed struct {
	// reach is asked before each list, as the context may be repointed.
	reach     func(context.Context) (*operation.Site, error)
	kind      schema.GroupVersionResource
	namespace string
	query     metav1.ListOptions
	// listed gets all the objects whenever changes may have been missed, and
	// changed each change after that. Their errors lead to another list.
	listed  func(*operation.Site, []metav1.PartialObjectMetadata) error
	changed func(object metav1.ObjectMeta, deleted bool) error
}

// follow keeps a feed going until ctx ends. While the resource does not exist,
// it waits for appeared and makes no requests.
func (d *daemon) follow(ctx context.Context, f feed, appeared <-chan struct{}) {
	for delay := firstBackoff; ctx.Err() == nil; delay = min(2*delay, maxBackoff) {
		err := f.run(ctx)
		if err == nil {
			delay = firstBackoff / 4
		}
		retry := time.After(delay)
		if apierrors.IsNotFound(err) && delay > 4*firstBackoff {
			retry = nil
		} else if err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil && delay < maxBackoff {
			d.Log.Warn("cannot watch "+f.kind.Resource, "namespace", f.namespace, "error", err)
		}
		select {
		case <-retry:
		case <-appeared:
			delay = firstBackoff / 4
		case <-ctx.Done():
		}
	}
}

// run lists and then, if the feed wants changes, watches until the server ends that.
func (f feed) run(ctx context.Context) error {
	site, err := f.reach(ctx)
	if err != nil {
		return err
	}
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	objects := clients.Metadata.Resource(f.kind).Namespace(f.namespace)
	list, err := objects.List(ctx, f.query)
	if err != nil {
		return err
	}
	if err := f.listed(site, list.Items); err != nil || f.changed == nil {
		return err
	}
	f.query.ResourceVersion = list.ResourceVersion
	stream, err := objects.Watch(ctx, f.query)
	if err != nil {
		return err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		object, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			break
		}
		if err := f.changed(object.ObjectMeta, event.Type == watch.Deleted); err != nil {
			return err
		}
	}
	return nil
}
