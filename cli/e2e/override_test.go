package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOverrideLeavesNothingInThePackagesOwnNamespace(t *testing.T) {
	e := newEnv(t)
	source := filepath.Dir(e.write("checked/zarf.yaml", `kind: ZarfPackageConfig
metadata: {name: shop}
components:
  - name: one
    required: true
    manifests: [{name: one, namespace: $NS-production, files: [one.yaml]}]
    healthChecks: [{apiVersion: v1, kind: ConfigMap, namespace: $NS-production, name: one}]
`))
	e.write("checked/one.yaml", configMap("one", "1", "namespace: $NS-production"))
	assert.Contains(t, e.exits(2, "deploy", source, "-n", e.ns).stderr, "ConfigMap one names the namespace "+e.ns+"-production")

	e.write("checked/one.yaml", configMap("one", "1"))
	e.ok("deploy", source, "-n", e.ns)
	assert.Equal(t, "1", e.value("one"))
}
