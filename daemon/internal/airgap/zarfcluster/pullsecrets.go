package zarfcluster

import (
	"context"
	"encoding/json"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
)

// The Secrets that Zarf's agent points pods and git clients to.
const (
	registrySecret = "private-registry"
	gitSecret      = "private-git-server"
)

// PullSecrets returns the Secrets that each of a package's namespaces needs.
func (c *Cluster) PullSecrets(ctx context.Context) ([]corev1.Secret, error) {
	clientTLS, err := c.clientTLS(ctx)
	if err != nil {
		return nil, err
	}
	service, port, err := c.registryService(ctx)
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return nil, err
	}
	var aliases []string
	if service != nil {
		for _, host := range []string{service.Spec.ClusterIP, service.Name + "." + service.Namespace + ".svc.cluster.local"} {
			aliases = append(aliases, net.JoinHostPort(host, strconv.Itoa(int(port))))
		}
	}
	return pullSecrets(c.State, aliases, clientTLS), nil
}

// pullSecrets takes the registry's addresses within the cluster, and its client certificate if it has one.
func pullSecrets(s *zarfstate.State, aliases []string, clientTLS *corev1.Secret) (secrets []corev1.Secret) {
	add := func(name string, kind corev1.SecretType, data map[string][]byte) {
		secrets = append(secrets, corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Type: kind, Data: data})
	}
	if r := s.Registry; r.Address != "" {
		type login struct {
			Auth string `json:"auth"`
		}
		logins := map[string]login{}
		for _, address := range append([]string{r.Address}, aliases...) {
			logins[address] = login{r.PullLogin()}
		}
		config, _ := json.Marshal(map[string]map[string]login{"auths": logins}) // strings always encode
		add(registrySecret, corev1.SecretTypeDockerConfigJson, map[string][]byte{corev1.DockerConfigJsonKey: config})
	}
	if s.Git.Address != "" {
		add(gitSecret, corev1.SecretTypeOpaque, map[string][]byte{"username": []byte(s.Git.PullUsername), "password": []byte(s.Git.PullPassword)})
	}
	if clientTLS != nil {
		add(zarfstate.ClientTLSSecret, clientTLS.Type, clientTLS.Data)
	}
	return secrets
}
