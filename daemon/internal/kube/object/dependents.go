package object

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/events"
)

// maxHeldPods bounds the pods that a wait watches in order to name them.
const maxHeldPods = 10

// dependentKinds are the kinds that controllers make for a workload.
var dependentKinds = map[string]schema.GroupVersionResource{
	"Pod":        corev1.SchemeGroupVersion.WithResource("pods"),
	"ReplicaSet": appsv1.SchemeGroupVersion.WithResource("replicasets"),
	"Job":        batchv1.SchemeGroupVersion.WithResource("jobs"),
}

// dependent is an object that has an owner.
type dependent struct {
	health.Subject
	finalizers []string
}

func (d dependent) isPod() bool { return d.Kind == "Pod" }

// dependents holds objects by the UIDs of their owners.
type dependents map[types.UID][]dependent

// of returns all that depends on an owner, directly or not, the furthest first.
func (d dependents) of(owner types.UID) (all []dependent) {
	children := d[owner]
	delete(d, owner) // owner references may form a cycle
	for _, child := range children {
		all = append(append(all, d.of(child.UID)...), child)
	}
	return all
}

// listDependents reads the namespaces of some workloads. Jobs are left out if the user may not list them.
func (c *Client) listDependents(ctx context.Context, workloads []health.Subject) (dependents, error) {
	all, listed := dependents{}, map[string]bool{}
	for _, workload := range workloads {
		if listed[workload.Namespace] {
			continue
		}
		listed[workload.Namespace] = true
		for kind, resource := range dependentKinds {
			list, err := c.clients.Metadata.Resource(resource).Namespace(workload.Namespace).List(ctx, metav1.ListOptions{})
			if apierrors.IsForbidden(err) && kind == "Job" {
				continue
			} else if err != nil {
				return nil, err
			}
			for _, item := range list.Items {
				subject := health.Subject{
					Object: events.Object{Group: resource.Group, Kind: kind, Namespace: item.Namespace, Name: item.Name},
					Client: c.clients.Dynamic.Resource(resource).Namespace(item.Namespace), UID: item.UID,
				}
				for _, owner := range item.OwnerReferences {
					all[owner.UID] = append(all[owner.UID], dependent{subject, item.Finalizers})
				}
			}
		}
	}
	return all, nil
}

// heldPods returns some of the workloads' pods that have a finalizer, as far as the user may see them.
func (c *Client) heldPods(ctx context.Context, workloads []health.Subject) (held []health.Subject) {
	all, _ := c.listDependents(ctx, workloads)
	for _, workload := range workloads {
		for _, d := range all.of(workload.UID) {
			if d.isPod() && len(d.finalizers) > 0 && len(held) < maxHeldPods {
				held = append(held, d.Subject)
			}
		}
	}
	return held
}

// releaseEmptyWorkloads takes the foregroundDeletion finalizer off the workloads
// that have no pod left, by deleting them again in the background. Unlike an
// update, that passes no webhook on updates. After an error, the wait goes on.
func (c *Client) releaseEmptyWorkloads(ctx context.Context, workloads []health.Subject) {
	all, err := c.listDependents(ctx, workloads)
	if err != nil {
		return
	}
	for _, workload := range workloads {
		family := all.of(workload.UID)
		if slices.ContainsFunc(family, dependent.isPod) {
			continue
		}
		for _, d := range family {
			_ = deleteObject(ctx, d.Subject, metav1.DeletePropagationBackground)
		}
		_ = deleteObject(ctx, workload, metav1.DeletePropagationBackground)
	}
}
