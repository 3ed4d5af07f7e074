package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// widgetCRDWith is a [widgetCRD] whose spec has a schema.
func widgetCRDWith(schema string) string {
	return strings.Replace(widgetCRD, "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: "+schema+" } ", 1)
}

func TestFieldThatTheCRDWouldDropFailsTheChart(t *testing.T) {
	const (
		sizeOnly  = "{type: object, properties: {size: {type: integer} } }"
		withColor = "{type: object, properties: {size: {type: integer}, color: {type: string} } }"
	)
	t.Parallel()
	for name, c := range map[string]struct {
		serverSide   bool
		schema, spec string
	}{
		"client's side": {false, sizeOnly, "{size: 1}"},
		"server's side": {true, sizeOnly, "{size: 1}"},
		"a bare object": {true, "{type: object}", "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			install := func(value, crds, spec string) []string {
				chart := config("shop", value).with(widget(spec))
				chart.crds = crds
				return e.install("shop", chart, fmt.Sprint("--server-side=", c.serverSide))
			}
			e.ok(install("1", widgetCRDWith(c.schema), c.spec)...)

			upgrade := install("2", widgetCRDWith(withColor), "{size: 1, color: red}")
			assert.Regexp(t, `spec\.color.*kubectl apply --server-side`, e.exits(1, upgrade...).stdout)
			assert.Equal(t, []string{"deployed"}, e.releases()["shop"], "it stopped before it made a revision")
			assert.Contains(t, e.exits(1, install("2", "", "{size: 1, color: red}")...).stdout, "the cluster's CRD does not know the field")

			e.kubectl("apply", "--server-side", "--force-conflicts", "-f", e.write("crd.yaml", widgetCRDWith(withColor)))
			e.ok(install("2", "", "{size: 1, color: red}")...)
			assert.Equal(t, "red", e.jsonpath(e.widgets()+"/w", "{.spec.color}"))
		})
	}
}
