// Package airgap gives a sandbox what docs/guides/air-gap.md needs, for its readers and for its test.
package airgap

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
)

const pushPassword, pullPassword = "sandbox-push-password", "sandbox-pull-password"

// stateFormat is the part of Zarf's state that names an external registry.
const stateFormat = `{"registryInfo": {"registryMode": "external", "address": %q,
  "pushUsername": "push", "pushPassword": %q, "pullUsername": "pull", "pullPassword": %q}}`

const definitionFormat = `kind: ZarfPackageConfig
metadata: {name: depot, version: %q, architecture: amd64, aggregateChecksum: $SUM}
components:
  - name: web
    required: true
    images: [%q]
    manifests: [{name: web, namespace: depot, files: [web.yaml]}]
`

const deploymentFormat = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers: [{name: web, image: %q}]
`

// Init starts a registry, and names it in a new state namespace as `zarf init` would. There is no git server and no
// agent. The caller stops the registry.
func Init(ctx context.Context, s *sandbox.Sandbox, stateNamespace string) (*sandbox.Registry, error) {
	client, err := kubernetes.NewForConfig(s.Config)
	if err != nil {
		return nil, err
	}
	registry, err := s.StartRegistry(ctx, filepath.Dir(s.Kubeconfig), map[string]string{"push": pushPassword, "pull": pullPassword})
	if err != nil {
		return nil, err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: stateNamespace}}
	state := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "zarf-state"},
		StringData: map[string]string{"state": fmt.Sprintf(stateFormat, registry.Address, pushPassword, pullPassword)},
	}
	_, namespaceErr := client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	_, stateErr := client.CoreV1().Secrets(stateNamespace).Create(ctx, state, metav1.CreateOptions{})
	if err := errors.Join(namespaceErr, stateErr); err != nil {
		registry.Stop()
		return nil, fmt.Errorf("write Zarf's state: %w", err)
	}
	return registry, nil
}

// WriteArchives writes depot-1.0.0.tar.zst and depot-1.1.0.tar.zst to a folder. Their images have the same tag and
// the same first layer, so that an upgrade sends only the second layer, and a rollback has a tag to move back.
func WriteArchives(dir string) error {
	const image = "registry.example/depot:1"
	for i, version := range []string{"1.0.0", "1.1.0"} {
		layers := []zarfpkg.Layer{{Seed: 0, Size: 4 << 20}, {Seed: byte(i + 1), Size: 1 << 20}}
		archive := zarfpkg.Package{
			Definition: fmt.Sprintf(definitionFormat, version, image),
			Files:      map[string][]byte{"web/manifests/web-0.yaml": fmt.Appendf(nil, deploymentFormat, image)},
			Images:     []zarfpkg.Image{{Name: image, Layers: layers}},
		}
		if err := archive.Write(filepath.Join(dir, "depot-"+version+".tar.zst")); err != nil {
			return err
		}
	}
	return nil
}
