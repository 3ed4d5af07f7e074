package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFieldsOfANewerZarfStayUntilADeployOutdatesThem(t *testing.T) {
	e := newEnv(t)
	source := e.shop(config("one", "1"), config("two", "2"))
	e.ok("deploy", source)
	e.writeAsZarf(`{"name": "shop", "cliVersion": "v9.0.0", "generation": 7, "newOfPackage": "for no event",
  "data": {"kind": "ZarfPackageConfig", "metadata": {"name": "shop"}, "components": [{"name": "one"}, {"name": "two"}]},
  "deployedComponents": [
    {"name": "one", "status": "Succeeded", "observedGeneration": 7, "newOfComponent": 1,
     "installedCharts": [{"namespace": "$NS", "chartName": "one", "status": "Succeeded", "newOfChart": 1}]},
    {"name": "two", "status": "Succeeded", "observedGeneration": 7,
     "installedCharts": [{"namespace": "$NS", "chartName": "two", "status": "Succeeded"}]}]}`)

	e.ok("remove", "shop", "--components", "two", "--yes")
	assert.Equal(t, []string{"one Succeeded: one=Succeeded"}, e.recorded())
	for _, field := range []string{"newOfPackage", "newOfComponent", "newOfChart"} {
		assert.Contains(t, string(e.secret().Data["data"]), field)
	}
	e.ok("rebuild", "--check")
	assert.NotContains(t, e.export(), "for no event")

	e.ok("deploy", source)
	assert.NotContains(t, string(e.secret().Data["data"]), "newOf")
}

func TestActionsThatNeedANewerZarfRunOnlyOnRequest(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1"), config("two", "2")))
	ran := filepath.Join(t.TempDir(), "ran")
	e.writeAsZarf(`{"name": "shop", "cliVersion": "v9.0.0", "generation": 7,
  "data": {"kind": "ZarfPackageConfig", "metadata": {"name": "shop"}, "build": {"versionRequirements": [{"version": "v9.0.0", "reason": "it has conditions"}]},
    "components": [{"name": "one", "actions": {"onRemove": {"before": [{"cmd": "touch ` + ran + `", "onlyIf": "false"}]}}}, {"name": "two"}]},
  "deployedComponents": [
    {"name": "one", "status": "Succeeded", "observedGeneration": 7, "installedCharts": [{"namespace": "$NS", "chartName": "one", "status": "Succeeded"}]},
    {"name": "two", "status": "Succeeded", "observedGeneration": 7, "installedCharts": [{"namespace": "$NS", "chartName": "two", "status": "Succeeded"}]}]}`)

	assert.Contains(t, e.exits(2, "remove", "shop", "--yes").stderr, `needs Zarf "v9.0.0" ("it has conditions")`)
	assert.Len(t, e.recorded(), 2)

	e.ok("remove", "shop", "--components", "two", "--yes") // which has no action
	assert.NoFileExists(t, ran)
	e.ok("remove", "shop", "--yes", "--skip-version-check")
	assert.FileExists(t, ran)
}
