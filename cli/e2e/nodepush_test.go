package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/content"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
)

// The pod behind the registry's Service is in the node's own network, so that a port-forward leads to the node's registry.
func TestNodeImagesGoThroughAPortForwardThatComesLate(t *testing.T) {
	e := onNode(t)
	own := e.ownImage()
	runnable := zarfpkg.Image{Name: "registry.example/shell:1", Config: own.config}
	for _, blob := range own.manifest.Layers {
		data, err := content.FetchAll(t.Context(), own.repository, blob)
		require.NoError(t, err)
		runnable.Layers = append(runnable.Layers, zarfpkg.Layer{Content: data})
	}
	address := own.repository.Reference.Registry + "/" + e.ns
	e.putSecret("zarf-state", map[string]string{"state": fmt.Sprintf(`{"registryInfo": {"registryMode": "nodeport", "address": %q}}`, address)})
	archive := e.archive(built{images: []zarfpkg.Image{runnable, image("noise:1", 0, 1, 2)}, objects: pod{image: "###ZARF_REGISTRY###/shell:1"}.in("Pod")})

	e.kubectl("apply", "-n", e.state, "-f", e.write("service.yaml",
		"{apiVersion: v1, kind: Service, metadata: {name: zarf-docker-registry}, spec: {selector: {app: web}, ports: [{port: 5000}]}}"))
	deploy := e.start("deploy", archive, "--retries", "8", "--retry-delay", "500ms").awaitSaying("forward a port to Service")
	e.kubectl("apply", "-n", e.state, "-f", e.write("registry.yaml", pod{spec: "hostNetwork: true"}.in("Deployment")))
	deploy.exits(0)

	assert.Equal(t, address+"/shell:1", e.pods()[0].Spec.Containers[0].Image)
	assert.ElementsMatch(t, []string{"shell:1", "noise:1"}, e.pushedImages())
	assert.Contains(t, e.kubectl("get", "secret/private-registry", "-o", `go-template={{index .data ".dockerconfigjson" | base64decode}}`),
		"zarf-docker-registry."+e.state+".svc.cluster.local:5000")
	assert.Contains(t, e.ok("diff", archive).stdout, "No changes")
}

func TestNodeDataIsInjectedIntoEveryPodBeforeItStarts(t *testing.T) {
	e := onNode(t)
	const mount = "volumeMounts: [{name: data, mountPath: /data}]"
	loader := fmt.Sprintf(`volumes: [{name: data, emptyDir: {} }], initContainers: [{name: loader, image: %q, %s,
		command: [sh, -c, 'until test -f "/data/my files/###ZARF_DATA_INJECTION_MARKER###"; do sleep 0.2; done']}]`, nodeImage, mount)
	source := e.shop(component{name: "web", objects: pod{container: mount, spec: loader}.in("Deployment", "replicas: 2")})
	e.write("data/deep/one.txt", "one")
	e.write("two.txt", "two")
	definition, err := os.ReadFile(source + "/zarf.yaml")
	require.NoError(t, err)
	const target = "namespace: $NS, selector: app=web, container: loader"
	e.write(strings.TrimPrefix(source, e.dir)+"/zarf.yaml", string(definition)+`    dataInjections:
      - {source: ../data, compress: true, target: {`+target+`, path: /data/my files}}
      - {source: ../two.txt, target: {`+target+`, path: /data}}
`)

	e.ok("deploy", source)
	require.Len(t, e.pods(), 2)
	for _, p := range e.pods() {
		assert.Equal(t, "onetwo", e.kubectl("exec", p.Name, "-c", "main", "--", "cat", "/data/my files/deep/one.txt", "/data/two.txt"))
	}
	e.ok("diff", source, "--save", "plan.json")
	e.ok("deploy", source, "--plan", "plan.json")
	assert.Contains(t, e.exits(2, "rollback", "shop", "--to", "1", "--yes").stderr, "has data injections")
}
