package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/resource"
)

// ServeDeletion answers the deletion of a Package resource, if there is one,
// with a removal. It does so once: after a failure, the next move is a person's.
func (r *Runner) ServeDeletion(ctx context.Context, req Request) error {
	look, err := r.newSession(ctx, req.Site, req.Key)
	if err != nil {
		return err
	}
	defer look.end(nil)
	deletion, err := look.deletion()
	if err != nil || deletion == "" {
		return err
	}
	if lifted, err := r.yieldToTeardown(ctx, req); lifted || err != nil {
		return err
	}
	if p, err := look.state(); err != nil || p.Deletion == deletion {
		return err
	}
	return r.own(ctx, req.Site, req.Key, func(s *session) error { return s.serveDeletion(req) })
}

func (s *session) serveDeletion(req Request) error {
	p, err := s.current()
	if err != nil {
		return err
	} else if !p.Live() {
		return s.show(p)
	}
	plan, heads, err := s.planRemoval(req, p, nil, nil)
	if err != nil || plan.Start.Deletion == "" || plan.Start.Deletion == p.Deletion {
		return err
	}
	var refusal []events.Payload
	if components := unconfirmed(p, plan); len(components) > 0 {
		refusal = append(refusal, events.OperationFinished{
			Outcome: events.Failed, Reason: events.ReasonUnconfirmed,
			Message: fmt.Sprintf("the onRemove actions of %s come from the cluster, and the daemon runs none that its user has not deployed",
				strings.Join(components, ", ")),
			Manual: []string{"review and confirm them: " + removeCommand(p.Key)},
		})
	}
	_, err = s.run(plan, heads, refusal...)
	return err
}

// yieldToTeardown lifts the finalizer, and uninstalls nothing, if the Package
// is only going because its namespace or its CRD is.
func (r *Runner) yieldToTeardown(ctx context.Context, req Request) (lifted bool, err error) {
	clients, err := req.Site.Connect(ctx, cluster.Options{})
	if err != nil {
		return false, err
	}
	namespace := req.Key.StateNamespace
	if lifted, err = terminating(ctx, clients, corev1.SchemeGroupVersion.WithResource("namespaces"), namespace); !lifted && err == nil {
		lifted, err = terminating(ctx, clients, resource.CRDs(), resource.CRDName)
	}
	if !lifted || err != nil {
		return false, err
	}
	r.Progress.Notice(req.Key.Package + ": its Package is going with the namespace or the CRD, so nothing is uninstalled")
	return true, lift(ctx, clients.Dynamic.Resource(resource.Packages()).Namespace(namespace), req.Key.Slug())
}

// YieldToCRDDeletion lifts the finalizer of every Package in every namespace if
// the CRD is being deleted. Any one of them would hold that up.
func (s *Site) YieldToCRDDeletion(ctx context.Context) error {
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	going, err := terminating(ctx, clients, resource.CRDs(), resource.CRDName)
	if going {
		err = liftAll(ctx, clients, metav1.NamespaceAll)
	}
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// terminating reports whether an object is being deleted, or has been.
func terminating(ctx context.Context, clients *cluster.Clients, kind schema.GroupVersionResource, name string) (bool, error) {
	object, err := clients.Metadata.Resource(kind).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true, nil
	} else if err != nil {
		// Without an answer, a teardown could be taken for a request to uninstall.
		return false, fmt.Errorf("find out whether %s is being deleted: %w", name, err)
	}
	return object.DeletionTimestamp != nil, nil
}

// deletion returns the UID of the Package resource if it has been deleted, or "".
func (s *session) deletion() (string, error) {
	current, err := s.readResource()
	if err != nil || current == nil || current.DeletionTimestamp == nil || !slices.Contains(current.Finalizers, resource.Finalizer) {
		return "", err
	}
	return string(current.UID), nil
}

// lift takes decklog's finalizer off a Package.
func lift(ctx context.Context, packages dynamic.ResourceInterface, name string) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := packages.Get(ctx, name, metav1.GetOptions{})
		if err != nil || !slices.Contains(current.GetFinalizers(), resource.Finalizer) {
			return err
		}
		current.SetFinalizers(slices.DeleteFunc(current.GetFinalizers(), func(f string) bool { return f == resource.Finalizer }))
		_, err = packages.Update(ctx, current, metav1.UpdateOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// liftAll lets the deletion of a state namespace finish or, given all
// namespaces, that of the CRD.
func liftAll(ctx context.Context, clients *cluster.Clients, namespace string) error {
	packages := clients.Dynamic.Resource(resource.Packages())
	list, err := packages.Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, item := range list.Items {
		err = errors.Join(err, lift(ctx, packages.Namespace(item.GetNamespace()), item.GetName()))
	}
	return err
}
