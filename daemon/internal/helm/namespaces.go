package helm

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// agentLabel tells Zarf's agent whether to rewrite the images of an object, or of a namespace's.
const agentLabel = "zarf.dev/agent"

// initialNamespaces are Kubernetes' own, which Zarf never adopts.
var initialNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}

func (r *revision) adoptsNamespaces() bool { return r.Style.Plain == nil && r.takesOwnership() }

// ensureNamespace creates one of the revision's namespaces unless it exists, with the labels that Helm or Zarf would give it.
func (r *revision) ensureNamespace(ctx context.Context, name string) error {
	namespace := r.namespaces[name]
	if r.Style.Plain != nil {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, "name", name)
	} else {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, managedByLabel, "zarf")
		if !metav1.HasLabel(namespace.ObjectMeta, agentLabel) {
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, agentLabel, "mutate")
		}
	}
	err := r.persist(func() error { return r.Clients.EnsureNamespace(ctx, namespace) })
	if err != nil || !r.adoptsNamespaces() || slices.Contains(initialNamespaces, name) {
		return err
	}
	return r.adoptNamespace(ctx, namespace)
}

// adoptNamespace gives a namespace that exists the labels of a new one, and keeps its others.
func (r *revision) adoptNamespace(ctx context.Context, want *corev1.Namespace) error {
	namespaces := r.Clients.Core.CoreV1().Namespaces()
	err := r.persist(func() error {
		live, err := namespaces.Get(ctx, want.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		maps.Copy(live.Labels, want.Labels) // the server labels each with its name
		_, err = namespaces.Update(ctx, live, metav1.UpdateOptions{FieldManager: r.FieldManager})
		return err
	})
	if err != nil {
		return fmt.Errorf("adopt namespace %s: %w", want.Name, err)
	}
	return nil
}
