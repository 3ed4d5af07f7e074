// Package zarfcluster finds what `zarf init` has set up in a cluster: its state, and the ways to its registry and git server.
package zarfcluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/internal/fence"
)

// Cluster is a cluster that Zarf has set up.
type Cluster struct {
	clients *cluster.Clients
	// fence guards the writes to its registry and its git server.
	fence fence.Fence
	// namespace holds the state, and the cluster's own registry.
	namespace string
	// Stored is the state's JSON.
	Stored []byte
	// State is nil if that cannot be read, and Unreadable then says so.
	*zarfstate.State
	Unreadable error
}

// Find looks for the state in a namespace, and then in Zarf's own. It returns nil if there is none.
func Find(ctx context.Context, clients *cluster.Clients, stateNamespace string, writes fence.Fence) (*Cluster, error) {
	for _, namespace := range slices.Compact([]string{stateNamespace, zarfstate.Namespace}) {
		c := &Cluster{clients: clients, fence: writes, namespace: namespace}
		stored, err := c.secret(ctx, zarfstate.SecretName)
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("look for Zarf's state: %w", err)
		}
		c.Stored = stored.Data[zarfstate.SecretKey]
		if c.State, err = zarfstate.Parse(c.Stored); err != nil {
			c.Unreadable = fmt.Errorf("%w, in the Secret %s/%s", err, namespace, zarfstate.SecretName)
		}
		return c, nil
	}
	return nil, nil
}

func (c *Cluster) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	return c.clients.Core.CoreV1().Secrets(c.namespace).Get(ctx, name, metav1.GetOptions{})
}

// clientTLS returns nil unless the registry uses mTLS.
func (c *Cluster) clientTLS(ctx context.Context) (*corev1.Secret, error) {
	if !c.Registry.MTLS() {
		return nil, nil
	}
	secret, err := c.secret(ctx, zarfstate.ClientTLSSecret)
	if err != nil {
		return nil, fmt.Errorf("Zarf's state says that the registry uses mTLS, and its client certificate cannot be read: %w", err) //nolint:staticcheck // Zarf is a name
	}
	return secret, nil
}

// registryService returns the Service behind the registry's address, if there is one, and its port.
func (c *Cluster) registryService(ctx context.Context) (*corev1.Service, int32, error) {
	services := c.clients.Core.CoreV1().Services
	if c.Registry.Internal() {
		service, err := services(c.namespace).Get(ctx, zarfstate.RegistryService, metav1.GetOptions{})
		if err != nil || len(service.Spec.Ports) == 0 {
			return nil, 0, err
		}
		return service, service.Spec.Ports[0].Port, nil
	}
	nodePort := nodePortOf(c.Registry.Address)
	if nodePort == 0 {
		return nil, 0, nil
	}
	list, err := services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, 0, err
	}
	for _, service := range list.Items {
		if i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort == nodePort }); i >= 0 {
			return &service, service.Spec.Ports[i].Port, nil
		}
	}
	return nil, 0, nil
}
