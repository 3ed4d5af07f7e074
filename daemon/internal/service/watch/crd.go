package watch

import (
	"context"
	"log/slog"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/resource"
)

// installCRD waits for any deletion of the CRD to finish, applies it, and waits until
// it is established.
func installCRD(ctx context.Context, site *operation.Site, log *slog.Logger) error {
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	manifest, err := yaml.YAMLToJSON([]byte(resource.CRD))
	if err != nil {
		return err
	}
	crds := clients.Dynamic.Resource(resource.CRDs())
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	waiter := health.Waiter{Watches: health.NewWatches(ctx, clients.Dynamic), Progress: func(what string) { log.Info("waiting for " + what) }}
	await := func(judge health.Judge) error {
		subject := health.Subject{Object: events.Object{Kind: "CustomResourceDefinition", Name: resource.CRDName}, Client: crds}
		return waiter.Wait(ctx, []health.Subject{subject}, judge)
	}

	if err := site.YieldToCRDDeletion(ctx); err != nil {
		return err
	}
	if err := await(notTerminating); err != nil {
		return err
	}
	_, err = crds.Patch(ctx, resource.CRDName, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: "decklog", Force: new(true)})
	if err != nil {
		return err
	}
	return await(health.Ready)
}

func notTerminating(obj *unstructured.Unstructured) (string, error) {
	if obj == nil || obj.GetDeletionTimestamp() == nil {
		return "", nil
	}
	return health.Gone(obj)
}
