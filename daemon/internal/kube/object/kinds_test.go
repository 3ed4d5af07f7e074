package object

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestWhichCRDsDefineTheSame(t *testing.T) {
	const shipped = `{kind: CustomResourceDefinition, spec: {group: example.com, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	parse := func(text string) *unstructured.Unstructured {
		crd := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(text), crd))
		return crd
	}
	for name, c := range map[string]struct {
		old, with string
		same      bool
	}{
		"the server's defaults":              {"plural: widgets", "plural: widgets, singular: widget, listKind: WidgetList", true},
		"a schema that is spelt another way": {"type: object", "type: object, nullable: false, required: []", true},
		"another schema":                     {"type: object", "type: object, required: [spec]", false},
		"no schema":                          {", schema: {openAPIV3Schema: {type: object}}", "", false},
		"a version that is not served":       {"served: true", "served: false", false},
		"another name":                       {"plural: widgets", "plural: widgets, shortNames: [wi]", false},
	} {
		a, b := parse(shipped), parse(strings.Replace(shipped, c.old, c.with, 1))
		assert.Equal(t, c.same, SameDefinition(a, b), name)
		assert.Equal(t, parse(shipped), a, "%s: it changes neither", name)
	}
}
