package compare_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

func object(t *testing.T, kind, rest string) *unstructured.Unstructured {
	encoded, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: v1, kind: %s, %s}", kind, rest))
	require.NoError(t, err)
	obj := &unstructured.Unstructured{}
	require.NoError(t, obj.UnmarshalJSON(encoded))
	return obj
}

func pod(t *testing.T, container string) *unstructured.Unstructured {
	return object(t, "Pod", "spec: {containers: [{name: main, "+container+"}]}")
}

func spell(changes []compare.Difference) string {
	var all []string
	for _, c := range changes {
		values, _ := json.Marshal([]any{c.Before, c.After})
		all = append(all, strings.TrimPrefix(c.Path.String(), "spec.containers[name=main].")+strings.ReplaceAll(string(values), `"`, ""))
	}
	return strings.Join(all, " ")
}

func TestChangesNameTheirFields(t *testing.T) {
	for _, tt := range [][3]string{
		{"image: a", "image: a, env: null", ""},
		{"image: a", "image: b", "image[a,b]"},
		{"args: [a, b]", "args: [a, c]", "args[[a,b],[a,c]]"},
		{"env: [{name: A, value: a}, {name: B}]", "env: [{name: C}, {name: A, value: b}]", "env[name=A].value[a,b] env[name=B][{name:B},null] env[name=C][null,{name:C}]"},
		{"env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]", "env[[A,B],[B,A]]"},
		{"ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53}]", "ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53}]", "ports[0].protocol[TCP,UDP]"},
		{"volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]", "volumeMounts: [{name: v, mountPath: /b}]", "volumeMounts[mountPath=/a][{mountPath:/a,name:v},null]"},
		{"limits: {a.io/gpu: 1}", "limits: {a.io/gpu: 2}", `limits["a.io/gpu"][1,2]`},
		{"image: a", "image: a, resources: {}", "resources[null,{}]"},
	} {
		assert.Equal(t, tt[2], spell(compare.Objects(pod(t, tt[0]), pod(t, tt[1]))), tt)
	}
}

func TestLeavesSplitWhatOnlyOneSideHas(t *testing.T) {
	added := compare.Objects(pod(t, "image: a"), pod(t, "image: a, args: [x], env: [{name: A, value: a}], resources: {limits: {}}"))
	assert.Equal(t, "args[null,[x]] env[name=A].name[null,A] env[name=A].value[null,a] resources.limits[null,{}]", spell(compare.Leaves(added)))
}

func TestPathsOfValuesHoldNoneOfThem(t *testing.T) {
	before, after := object(t, "X", "users: [{name: ann}], gone: {a: 1}"), object(t, "X", "users: [{name: bob}]")
	var all []string
	compare.Values(before.Object, after.Object, func(d compare.Difference) { all = append(all, spell([]compare.Difference{d})) })
	assert.Equal(t, []string{"gone.a[1,null]", "users[[{name:ann}],[{name:bob}]]"}, all)
}

func TestPredictionKeepsWhatIsNotTheCharts(t *testing.T) {
	live := pod(t, "args: [x, z], imagePullPolicy: Always, stdin: true, resources: {limits: {cpu: 500m, memory: 1Gi}}, env: [{name: THEIRS}, {name: A}, {name: B}]")
	for _, tt := range [][3]string{
		{"", "args: [x, z], resources: {limits: {cpu: 0.5}}, env: [{name: A}, {name: B}]", ""},
		{"", "env: null, resources: {}, ports: [], tty: false, workingDir: '', securityContext: {capabilities: {}}", ""},
		{"", "args: [z, x]", "args[[x,z],[z,x]]"},
		{"", "stdin: false", "stdin[true,null]"},
		{"", "securityContext: {privileged: false}", "securityContext[null,{privileged:false}]"},
		{"", "newerField: 1", "newerField[null,1]"},
		{"", "env: [{name: B}, {name: A}]", "env[[THEIRS,A,B],[THEIRS,B,A]]"},
		{"args: [x, z], resources: {limits: {cpu: 0.5}}, env: [{name: A}]", "args: null", "args[[x,z],null] env[name=A][{name:A},null] resources.limits.cpu[500m,null]"},
	} {
		assert.Equal(t, tt[2], spell(compare.Objects(live, compare.Predict(live, pod(t, tt[0]), pod(t, tt[1])))), tt)
	}

	secret := object(t, "Secret", "data: {a: c2VzYW1l}")
	assert.Empty(t, compare.Objects(secret, compare.Predict(secret, nil, object(t, "Secret", "stringData: {a: sesame}"))))
}

func TestSettingEachChangeBackGivesTheOldObject(t *testing.T) {
	before := pod(t, "image: a, args: [x], env: [{name: A, value: a}, {name: B}], ports: [{protocol: TCP}]")
	after := pod(t, "image: b, tty: true, env: [{name: A}, {name: C}], ports: [{protocol: UDP}]")
	original := after.DeepCopy()
	assert.Equal(t, before.Object, compare.Patch(after.Object, compare.Objects(after, before)))
	assert.Equal(t, original, after)
}

func TestPatternsMatchWholeSteps(t *testing.T) {
	path := compare.Objects(pod(t, "image: a"), pod(t, "image: b"))[0].Path
	for pattern, want := range map[string]bool{
		"spec": true, "spec.containers": true, "spec.containers[*].image": true, "*.image": true, path.String(): true,
		"spec.container": false, "image": false, "spec.containers[name=other]": false,
	} {
		assert.Equal(t, want, path.Under(pattern), pattern)
	}
}

func TestImagesComeFromSpecsAlone(t *testing.T) {
	assert.Equal(t, []string{"a:1", "b:2", "c:3"}, compare.Images(
		object(t, "CronJob", "spec: {jobTemplate: {spec: {containers: [{image: 'b:2'}], initContainers: [{image: 'a:1'}, {image: 'b:2'}]}}}"),
		object(t, "Prometheus", "spec: {image: 'c:3'}"), object(t, "Secret", "stringData: {image: hidden}"),
	))
}

func TestListsGoByTheKeysThatTheServerHasForThem(t *testing.T) {
	const managed = `metadata: {managedFields: [{fieldsV1: {"f:users": {'k:{"id":"a"}': {}}, "f:zones": {'v:"a"': {}}}}]}, `
	live := object(t, "Widget", managed+"users: [{id: theirs}, {id: a}], zones: [a, theirs], args: [a, theirs], env: [{name: A}, {name: A, value: a}]")
	applied := object(t, "Widget", "users: [{id: a}], zones: [a], args: [a], env: [{name: A}, {name: A, value: a}]")
	want := object(t, "Widget", "users: [{id: b}], zones: [b], args: [b], env: [{name: A}, {name: A, value: b}]")
	assert.Equal(t, "args[[a,theirs],[b]] env[name=A#2].value[a,b] users[id=a][{id:a},null] users[id=b][null,{id:b}] zones[][a,null] zones[][null,b]",
		spell(compare.Objects(live, compare.Predict(live, applied, want))))
}
