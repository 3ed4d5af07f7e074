package e2e

import (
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
