package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestObjectsOutliveTheRenamingOfTheirManifest(t *testing.T) {
	e := newEnv(t)
	named := func(name string) string {
		e.write(name+"/objects.yaml", claim()+configMap("settings", name))
		return filepath.Dir(e.write(name+"/zarf.yaml", fmt.Sprintf(`{kind: ZarfPackageConfig, metadata: {name: shop},
  components: [{name: one, required: true, manifests: [{name: %s, namespace: $NS, files: [objects.yaml], noWait: true}]}]}`, name)))
	}
	e.ok("deploy", named("old"))
	uid := e.uid("pvc/data")
	e.ok("deploy", named("new"), "--prune", "--dry-run")
	e.ok("deploy", named("new"), "--prune")
	assert.Equal(t, uid+" new", e.uid("pvc/data")+" "+e.value("settings"))
	assert.Len(t, e.releases(), 1)
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

func TestObjectMovesBetweenChartsInEitherOrder(t *testing.T) {
	e := newEnv(t)
	one, two, moving := config("one", "1"), config("two", "1"), configMap("moving", "")
	owner := func() string {
		return e.jsonpath("configmap/moving", `{.metadata.uid} {.metadata.annotations.meta\.helm\.sh/release-name}`)
	}
	e.ok("deploy", e.shop(one.with(moving), two))
	uid := e.uid("configmap/moving")
	for _, step := range []struct {
		code   int
		charts []component
		owner  string
	}{
		{1, []component{one, two.with(moving), config("three", "1").with(rejected)}, "one"},
		{0, []component{one, two.with(moving)}, "two"},
		{1, []component{one.with(moving), two, config("three", "1").with(rejected)}, "two"},
		{0, []component{one.with(moving), two}, "one"},
		{1, []component{one.with(moving), two.with(moving)}, "one"},
	} {
		e.exits(step.code, "deploy", e.shop(step.charts...), "--on-failure=rollback")
		assert.Equal(t, uid+" "+step.owner, owner())
	}
}

func TestDeployAdoptsObjectsAndNamespacesIfAsked(t *testing.T) {
	e := newEnv(t)
	e.createNamespace(e.ns)
	e.apply(configMap("one", "1"))
	source := e.shop(config("one", "1"))
	for _, flags := range [][]string{{"--dry-run"}, nil} {
		refused := e.exits(1, append([]string{"deploy", source}, flags...)...)
		assert.Contains(t, refused.stdout+refused.stderr, "ConfigMap "+e.ns+"/one exists and cannot be imported")
	}
	e.ok("deploy", source, "--take-ownership")
	assert.Equal(t, "zarf", e.jsonpath("namespace/"+e.ns, `{.metadata.labels.app\.kubernetes\.io/managed-by}`))
	assert.Contains(t, e.ok("deploy", source, "--adopt-existing-resources").stdout, "unchanged.")
}
