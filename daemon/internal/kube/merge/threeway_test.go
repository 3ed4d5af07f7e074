package merge

import (
	"testing"

	jsonpatch "github.com/evanphx/json-patch"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

func objectOf(t *testing.T, text string) *unstructured.Unstructured {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	obj := &unstructured.Unstructured{}
	require.NoError(t, obj.UnmarshalJSON(encoded))
	return obj
}

func podWith(t *testing.T, metadata, container string) *unstructured.Unstructured {
	return objectOf(t, "{apiVersion: v1, kind: Pod, metadata: {name: p, "+metadata+"}, spec: {containers: [{name: main, "+container+"}]}}")
}

func TestListWithARepeatedKeyIsReplacedWhole(t *testing.T) {
	const tcp, udp = "{containerPort: 53, protocol: TCP},", "{containerPort: 53, protocol: UDP},"
	for was, want := range map[string]string{
		"ports: [" + tcp + "]":                                "ports: [" + tcp + udp + "]",
		"ports: [" + tcp + udp + "]":                          "ports: [" + udp + "]",
		"env: [{name: A, value: one}, {name: A, value: two}]": "env: [{name: A, value: two}]",
	} {
		live := podWith(t, "resourceVersion: '7', labels: {dropped: x, theirs: x}", "imagePullPolicy: Always, "+was)
		patch, err := ThreeWay(podWith(t, "labels: {dropped: x}", was), podWith(t, "labels: {}", want), live)
		require.NoError(t, err)
		assert.Equal(t, types.JSONPatchType, patch.Type)
		assert.Contains(t, string(patch.Body), `"path":"/metadata/resourceVersion","value":"7"`)

		current, _ := live.MarshalJSON()
		operations, err := jsonpatch.DecodePatch(patch.Body)
		require.NoError(t, err)
		patched, err := operations.Apply(current)
		require.NoError(t, err)
		assert.Equal(t, podWith(t, "resourceVersion: '7', labels: {theirs: x}", "imagePullPolicy: Always, "+want), objectOf(t, string(patched)))
	}
}

func TestChartsFieldsGoToOneApplier(t *testing.T) {
	entry := func(manager, operation, field string) string {
		return "{manager: " + manager + ", operation: " + operation + `, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {` + field + `}}},`
	}
	const image = `"f:containers": {'k:{"name":"main"}': {".": {}, "f:name": {}, "f:image": {}}}`
	theirs := entry("kubectl", "Update", image)
	live := podWith(t, "resourceVersion: '7', managedFields: ["+entry("helm", "Update", `"f:a": {}`)+theirs+entry("zarf", "Apply", `"f:b": {}`)+"]", "image: theirs")

	patch, err := TakeOverPatch(live, "zarf")
	require.NoError(t, err)
	want, err := yaml.YAMLToJSON([]byte("[{op: replace, path: /metadata/managedFields, value: [" + theirs + entry("zarf", "Apply", `"f:a": {}, "f:b": {}`) + "]}," +
		"{op: replace, path: /metadata/resourceVersion, value: '7'}]"))
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(patch))

	patch, err = TakeOverPatch(podWith(t, "managedFields: ["+theirs+entry("zarf", "Apply", `"f:b": {}`)+"]", ""), "zarf")
	require.NoError(t, err)
	assert.Nil(t, patch)
}
