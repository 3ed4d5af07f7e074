package merge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

var schemas = applyconfigurations.NewTypeConverter(scheme.Scheme)

// upgrade is an object that a chart has applied, that others have then written to, and that the chart writes again.
// Its texts are the fields of the object or, for the kind "container", of a Deployment's only container.
type upgrade struct {
	kind, was, now string
	// by is the manager that has sent the patch edit. It is "nobody" for what the server does itself.
	by, edit string
	// applied is set if that was a server-side apply.
	applied             bool
	clientSide, restore bool
	scaling             Scaling
	keptKey             string
	// agreed is what a later revision has applied, after the edit.
	agreed string
	undo   Undo
}

func (u upgrade) object(t *testing.T, fields string) *unstructured.Unstructured {
	kind := u.kind
	if kind == "container" {
		kind = "Deployment"
		fields = "spec: {template: {spec: {containers: [{name: main, " + fields + "}]}}}"
	}
	version := cmp.Or(map[string]string{
		"Deployment": "apps/v1", "StatefulSet": "apps/v1", "ClusterRole": "rbac.authorization.k8s.io/v1", "NetworkPolicy": "networking.k8s.io/v1",
		"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
	}[kind], "v1")
	obj := objectOf(t, fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", version, kind, fields))
	obj.SetName("one")
	return obj
}

// live returns the object with the managed fields that a server would have given it. It has no defaults.
func (u upgrade) live(t *testing.T) *unstructured.Unstructured {
	was := u.object(t, u.was)
	kind := was.GroupVersionKind()
	server, err := managedfields.NewDefaultFieldManager(schemas, scheme.Scheme, scheme.Scheme, scheme.Scheme, kind, kind.GroupVersion(), "", nil)
	require.NoError(t, err)
	live, err := server.Apply(typed(t, kind, nil), was, "helm", false)
	require.NoError(t, err)
	if u.edit == "" {
		return untyped(t, live)
	}
	edit := u.object(t, u.edit)
	if u.applied {
		live, err = server.Apply(live, edit, u.by, true)
		require.NoError(t, err)
		return untyped(t, live)
	}
	fields, err := strategicpatch.StrategicMergeMapPatch(untyped(t, live).Object, edit.Object, live)
	require.NoError(t, err)
	edited := typed(t, kind, fields)
	if u.by != "nobody" {
		edited, err = server.Update(live, edited, u.by)
		require.NoError(t, err)
	}
	return untyped(t, edited)
}

func typed(t *testing.T, kind schema.GroupVersionKind, fields Fields) runtime.Object {
	obj, err := scheme.Scheme.New(kind)
	require.NoError(t, err)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, obj))
	obj.GetObjectKind().SetGroupVersionKind(kind)
	return obj
}

func untyped(t *testing.T, obj runtime.Object) *unstructured.Unstructured {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	require.NoError(t, err)
	return compare.WithData(&unstructured.Unstructured{Object: fields})
}

// sketch sums up the plan: the fields that change, the conflicts among them, and whether it takes a patch or has something to say.
func (u upgrade) sketch(t *testing.T) string {
	live := u.live(t)
	applied := Applied{u.object(t, u.was)}
	if u.agreed != "" {
		applied = append(applied, u.object(t, u.agreed))
	}
	plan := New(Request{
		Live: live, Want: u.object(t, cmp.Or(u.now, u.was)), Applied: applied, ServerSide: !u.clientSide, Restore: u.restore, Undo: u.undo,
		Scaling: func() Scaling { return u.scaling }, KeepsKey: func(key string) bool { return key == u.keptKey },
	})
	var parts []string
	for _, d := range compare.Objects(live, plan.Predicted) {
		value, _ := json.Marshal(d.After)
		parts = append(parts, fmt.Sprintf("%s=%s", d.Path, strings.ReplaceAll(string(value), `"`, "")))
	}
	if conflicts := plan.Conflicts(plan.Predicted); len(conflicts) > 0 && !u.restore {
		parts = append(parts, "CONFLICT")
		yielding := plan.Yield(conflicts)
		assert.Empty(t, yielding.Conflicts(yielding.Predicted))
	}
	if plan.NeedsPatch && !u.clientSide {
		parts = append(parts, "PATCH")
	}
	if len(plan.Notes) > 0 {
		parts = append(parts, "NOTE")
	}
	return strings.ReplaceAll(strings.Join(parts, " "), "spec.template.spec.containers[name=main].", "")
}

type row struct {
	upgrade
	want string
}

func checkRows(t *testing.T, rows map[string]row) {
	for name, r := range rows {
		t.Run(name, func(t *testing.T) { assert.Equal(t, r.want, r.sketch(t)) })
	}
}

const person, controller = "kubectl-edit", "an-operator"

func TestWhatTheChartDropsGoes(t *testing.T) {
	const two, one = "data: {a: a, b: b}", "data: {a: a}"
	checkRows(t, map[string]row{
		"its own field":                       {upgrade{kind: "ConfigMap", was: two, now: one}, "data.b=null"},
		"one that kubectl shares":             {upgrade{kind: "ConfigMap", was: two, now: one, by: "kubectl", edit: two, applied: true}, "data.b=null PATCH"},
		"one that a controller applies":       {upgrade{kind: "ConfigMap", was: two, now: one, by: controller, edit: two, applied: true}, ""},
		"one that was edited":                 {upgrade{kind: "ConfigMap", was: two, now: one, by: person, edit: "data: {b: c}"}, ""},
		"the same on the client's side":       {upgrade{kind: "ConfigMap", was: two, now: one, by: person, edit: "data: {b: c}", clientSide: true}, "data.b=null"},
		"one that a scale has left to nobody": {upgrade{kind: "Deployment", was: "spec: {replicas: 2}", now: "spec: {}", by: "nobody", edit: "metadata: {managedFields: null}, spec: {replicas: 3}"}, ""},
		"a key of stringData":                 {upgrade{kind: "Secret", was: "stringData: {a: a, b: b}", now: "stringData: {a: a}"}, "data.b=null PATCH"},
		"one dropped long ago":                {upgrade{kind: "Secret", was: "stringData: {a: a}", by: "nobody", edit: "data: {b: Yg==}"}, "data.b=null PATCH NOTE"},
		"unless the Secret is immutable":      {upgrade{kind: "Secret", was: "immutable: true, stringData: {a: a}", by: "nobody", edit: "data: {b: Yg==}"}, ""},
		"one that the install made up":        {upgrade{kind: "Secret", was: "stringData: {a: a, b: b}", now: "stringData: {a: a}", keptKey: "b"}, ""},
		"one that was made up and then rotated": {
			upgrade{kind: "Secret", was: "stringData: {a: a, b: b}", now: "stringData: {a: a}", keptKey: "b", by: person, edit: "data: {b: Yw==}", clientSide: true}, "",
		},
		"a key that a webhook added":  {upgrade{kind: "Secret", was: "data: {a: YQ==}", by: "nobody", edit: "data: {b: Yg==}"}, ""},
		"a key that somebody applied": {upgrade{kind: "Secret", was: "stringData: {a: a}", by: "kubectl", edit: "stringData: {b: b}", applied: true}, ""},
	})
}

func TestFieldsMakeRoom(t *testing.T) {
	const from = "env: [{name: A, valueFrom: {fieldRef: {fieldPath: f}}}]"
	const defaulted = "spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}"
	const account = "spec: {template: {spec: {serviceAccountName: admin}}}"
	checkRows(t, map[string]row{
		"for another strategy": {
			upgrade{kind: "Deployment", was: "spec: {}", now: "spec: {strategy: {type: Recreate}}", by: "nobody", edit: defaulted},
			"spec.strategy.rollingUpdate=null spec.strategy.type=Recreate PATCH",
		},
		"for a variable's source": {
			upgrade{kind: "container", was: from, by: person, edit: "env: [{name: A, value: x, valueFrom: null}]"},
			"env[name=A].value=null env[name=A].valueFrom={fieldRef:{fieldPath:f}} CONFLICT PATCH",
		},
		"for the default account": {
			upgrade{kind: "Deployment", was: account, now: "spec: {template: {spec: {}}}", by: "nobody", edit: "spec: {template: {spec: {serviceAccount: admin}}}"},
			"spec.template.spec.serviceAccount=null spec.template.spec.serviceAccountName=null PATCH",
		},
		"for a new pull policy": {
			upgrade{kind: "container", was: "image: 'a:1'", now: "image: 'host:5000/a'", by: "nobody", edit: "imagePullPolicy: IfNotPresent"}, "image=host:5000/a PATCH",
		},
		"but not for the same one": {
			upgrade{kind: "container", was: "image: 'a:1'", now: "image: 'a@sha256:1'", by: "nobody", edit: "imagePullPolicy: IfNotPresent"}, "image=a@sha256:1",
		},
		"nor a person's": {upgrade{kind: "container", was: "image: 'a:1'", now: "image: a", by: person, edit: "imagePullPolicy: Never"}, "image=a"},
		"for new policy types": {
			upgrade{kind: "NetworkPolicy", was: "spec: {}", now: "spec: {egress: [{}]}", by: "nobody", edit: "spec: {policyTypes: [Ingress]}"}, "spec.egress=[{}] PATCH",
		},
	})
}

func TestWhatIsLeftToOthers(t *testing.T) {
	replicas := func(was, now string, scaling Scaling) upgrade {
		return upgrade{kind: "Deployment", was: "spec: {" + was + "}", now: "spec: {" + now + "}", by: "kubectl", edit: "spec: {replicas: 7}", scaling: scaling}
	}
	webhook := func(was, now, by, edit string) upgrade {
		in := func(fields string) string { return "webhooks: [{name: w, " + fields + "}]" }
		return upgrade{kind: "ValidatingWebhookConfiguration", was: in(was), now: in(cmp.Or(now, was)), by: by, edit: in(edit)}
	}
	ignoring := func(now, edit string) upgrade {
		const annotation = "metadata: {annotations: {decklog.dev/ignore-drift: data.a}}, "
		return upgrade{kind: "ConfigMap", was: annotation + "data: {a: a}", now: annotation + now, by: person, edit: edit}
	}
	stopped := func(scaling Scaling) upgrade {
		return upgrade{kind: "Deployment", was: "spec: {replicas: 2}", by: "nobody", edit: "spec: {replicas: 0}", scaling: scaling}
	}
	gathered := func(rules string) upgrade {
		return upgrade{kind: "ClusterRole", was: "aggregationRule: {}, " + rules, now: "metadata: {}, " + rules, by: controller, edit: "rules: [{verbs: [get]}]"}
	}
	claim := func(size string) string { return "spec: {resources: {requests: {storage: " + size + "}}}" }
	const empty, filled, aggregated = "clientConfig: {caBundle: ''}", "clientConfig: {caBundle: Y2E=}", "aggregationRule: {}, "
	checkRows(t, map[string]row{
		"an autoscaler's replicas":        {replicas("replicas: 1", "replicas: 1", Scaled), ""},
		"whatever the chart starts with":  {replicas("replicas: 1", "replicas: 2", Scaled), ""},
		"unless it stops the workload":    {replicas("replicas: 1", "replicas: 0", Scaled), "spec.replicas=0"},
		"or drops the autoscaler":         {replicas("replicas: 1", "replicas: 1", ScaledUntilNow), "spec.replicas=1"},
		"replicas without an autoscaler":  {replicas("replicas: 1", "replicas: 1", NotScaled), "spec.replicas=1 CONFLICT"},
		"replicas that are null":          {replicas("replicas: null", "replicas: null", NotScaled), ""},
		"replicas that it begins to set":  {replicas("", "replicas: 2", NotScaled), "spec.replicas=2"},
		"none, which stop an autoscaler":  {stopped(Scaled), "spec.replicas=2"},
		"none, by one that starts again":  {stopped(ScaledToZero), ""},
		"rules that are gathered no more": {gathered("rules: []"), "aggregationRule=null rules=[]"},
		"the same without a list":         {gathered(""), "aggregationRule=null rules=null PATCH"},
		"replicas that it hands over":     {upgrade{kind: "Deployment", was: "spec: {replicas: 5}", now: "spec: {}", scaling: Scaled}, ""},
		"a CA":                            {webhook(empty, "", person, filled), ""},
		"until the chart has its own":     {webhook(empty, "clientConfig: {caBundle: bmV3}", controller, filled), "webhooks[name=w].clientConfig.caBundle=bmV3"},
		"a controller's failure policy":   {webhook("failurePolicy: Ignore", "", controller, "failurePolicy: Fail"), ""},
		"a person's":                      {webhook("failurePolicy: Fail", "", person, "failurePolicy: Ignore"), "webhooks[name=w].failurePolicy=Fail CONFLICT"},
		"aggregated rules":                {upgrade{kind: "ClusterRole", was: aggregated + "rules: []", by: controller, edit: "rules: [{verbs: [get]}]"}, ""},
		"rules that a person has granted": {upgrade{kind: "ClusterRole", was: "rules: []", by: person, edit: "rules: [{verbs: [get]}]"}, "rules=[] CONFLICT"},
		"a placeholder in a Secret":       {upgrade{kind: "Secret", was: "data: {crt: ''}", by: controller, edit: "data: {crt: Y2E=}"}, ""},
		"a real value":                    {upgrade{kind: "ConfigMap", was: "data: {a: a}", by: controller, edit: "data: {a: b}"}, "data.a=a CONFLICT"},
		"an ignored field":                {ignoring("data: {a: a}", "data: {a: b}"), ""},
		"one that was removed":            {ignoring("data: {a: a}", "data: {a: null}"), ""},
		"one that both have changed":      {ignoring("data: {a: c}", "data: {a: b}"), "NOTE"},
		"one that only the chart changes": {ignoring("data: {a: c}", ""), "data.a=c"},
		"a Service that is headless":      {upgrade{kind: "Service", was: "spec: {clusterIP: None}", now: "spec: {}"}, "spec.clusterIP=null NOTE"},
		"unless it becomes a name": {
			upgrade{kind: "Service", was: "spec: {clusterIP: None}", now: "spec: {type: ExternalName}"}, "spec.clusterIP=null spec.type=ExternalName",
		},
		"a claim that has grown": {upgrade{kind: "PersistentVolumeClaim", was: claim("2Gi"), now: claim("1024Mi")}, "NOTE"},
		"one that is to grow":    {upgrade{kind: "PersistentVolumeClaim", was: claim("2Gi"), now: claim("10Gi")}, "spec.resources.requests.storage=10Gi"},
	})
}

func TestOnlyAnEditIsAConflict(t *testing.T) {
	cpu := func(amount string) string { return "resources: {limits: {cpu: " + amount + "}}" }
	const selector = "spec: {selector: {a: a}}"
	checkRows(t, map[string]row{
		"a field that is only shared":  {upgrade{kind: "container", was: cpu("1"), now: cpu("2"), by: "kubectl", edit: cpu("'1'"), applied: true}, "resources.limits.cpu=2"},
		"an edit that the chart takes": {upgrade{kind: "container", was: cpu("1"), now: cpu("2000m"), by: person, edit: cpu("2")}, ""},
		"an edit":                      {upgrade{kind: "container", was: cpu("1"), now: cpu("2"), by: person, edit: cpu("3")}, "resources.limits.cpu=2 CONFLICT"},
		"a person's addition":          {upgrade{kind: "container", was: "image: a", now: "image: a, " + cpu("2"), by: person, edit: cpu("3")}, "resources.limits.cpu=2 CONFLICT"},
		"a controller's":               {upgrade{kind: "container", was: "image: a", now: "image: a, " + cpu("2"), by: controller, edit: cpu("3")}, "resources.limits.cpu=2"},
		"a person's, to an atomic map": {upgrade{kind: "Service", was: selector, by: person, edit: "spec: {selector: {b: b}}"}, "spec.selector.b=null CONFLICT"},
		"a controller's, to that":      {upgrade{kind: "Service", was: selector, by: controller, edit: "spec: {selector: {b: b}}"}, ""},
	})
}

func TestTheClientsSideStopsOnlyAtAPersonsKeyInASecret(t *testing.T) {
	edited := func(kind, now, by, edit string) upgrade {
		return upgrade{kind: kind, was: "metadata: {labels: {a: a}}, data: {a: YQ==}", now: now, by: by, edit: edit, clientSide: true}
	}
	const rotated, label = "data: {a: Yg==}", "metadata: {labels: {a: a}}, "
	checkRows(t, map[string]row{
		"a rotated key":            {edited("Secret", "", person, rotated), "data.a=YQ== CONFLICT"},
		"one that the chart takes": {edited("Secret", label+rotated, person, rotated), ""},
		"one applied as text":      {upgrade{kind: "Secret", was: "data: {a: YQ==}", by: "kubectl", edit: "stringData: {a: b}", applied: true, clientSide: true}, "data.a=YQ== CONFLICT"},
		"a controller's":           {edited("Secret", "", controller, rotated), "data.a=YQ=="},
		"a label":                  {edited("Secret", "", person, "metadata: {labels: {a: b}}"), "metadata.labels.a=a"},
		"a ConfigMap's key":        {edited("ConfigMap", "", person, rotated), "data.a=YQ=="},
	})
}

func TestWhatAnUndoSpares(t *testing.T) {
	const old, rotated = "data: {a: YQ==}", "data: {a: Yg==}"
	checkRows(t, map[string]row{
		"a rotated key":               {upgrade{kind: "Secret", was: old, by: person, edit: rotated, undo: ByUser}, "NOTE"},
		"one that a lookup repeated":  {upgrade{kind: "Secret", was: old, by: controller, edit: rotated, agreed: rotated, undo: AfterFailure}, "NOTE"},
		"one on the client's side":    {upgrade{kind: "Secret", was: old, by: person, edit: rotated, clientSide: true, undo: ByUser}, "NOTE"},
		"one applied as text":         {upgrade{kind: "Secret", was: old, by: "kubectl", edit: "stringData: {a: b}", applied: true, undo: ByUser}, "NOTE"},
		"a placeholder, in silence":   {upgrade{kind: "Secret", was: "data: {a: ''}", by: controller, edit: rotated, undo: ByUser}, ""},
		"not in an upgrade":           {upgrade{kind: "Secret", was: old, by: person, edit: rotated}, "data.a=YQ== CONFLICT"},
		"not the chart's own":         {upgrade{kind: "Secret", was: rotated, now: old, undo: ByUser}, "data.a=YQ=="},
		"not one that was only kept":  {upgrade{kind: "Secret", was: old, by: keeper, edit: rotated, agreed: rotated, undo: ByUser}, "data.a=YQ=="},
		"not one that was removed":    {upgrade{kind: "Secret", was: old, by: person, edit: "data: {a: null, b: Yg==}", undo: ByUser}, "data.a=YQ=="},
		"an edit that a deploy found": {upgrade{kind: "container", was: "image: a", by: person, edit: "image: b", agreed: "image: b", undo: AfterFailure}, "image=a CONFLICT"},
		"unless a user asks":          {upgrade{kind: "container", was: "image: a", by: person, edit: "image: b", agreed: "image: b", undo: ByUser}, "image=a"},
	})
}

func TestRestoringRemovesWhatPeopleHaveAdded(t *testing.T) {
	added := func(kind, was, by, edit string) upgrade {
		return upgrade{kind: kind, was: was, by: by, edit: edit, restore: true}
	}
	const pod, variable = "spec: {template: {spec: {containers: [{name: main}]}}}", "env: [{name: A}]"
	checkRows(t, map[string]row{
		"a command":              {added("container", "image: a", person, "command: [sleep]"), "command=null PATCH"},
		"one in an empty list":   {added("container", "command: []", person, "command: [sleep]"), "command=[]"},
		"a variable":             {added("container", variable, "kubectl-set", "env: [{name: B}]"), "env[name=B]=null PATCH"},
		"a controller's":         {added("container", variable, controller, "env: [{name: B}]"), ""},
		"a webhook's":            {added("container", variable, "nobody", "env: [{name: B}]"), ""},
		"a container":            {added("Deployment", pod, person, "spec: {template: {spec: {containers: [{name: debug}]}}}"), "spec.template.spec.containers[name=debug]=null PATCH"},
		"the host's network":     {added("Deployment", pod, person, "spec: {template: {spec: {hostNetwork: true}}}"), "spec.template.spec.hostNetwork=null PATCH"},
		"a restart":              {added("Deployment", pod, "kubectl-rollout", "spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}"), ""},
		"replicas":               {added("Deployment", pod, "kubectl", "spec: {replicas: 3}"), ""},
		"the object's own label": {added("Deployment", pod, "kubectl-label", "metadata: {labels: {a: b}}"), ""},
		"a credential":           {added("Secret", "data: {a: YQ==}", person, "data: {b: Yg==}"), ""},
	})
}

func TestCleanObjectsMeanWhatAFreshInstallGives(t *testing.T) {
	for text, want := range map[string]string{
		"kind: Secret, data: {a: null, b: Yg==}, stringData: {b: a, c: null}": "kind: Secret, data: {a: '', b: YQ==, c: ''}",
		"kind: Secret, stringData: {port: 5432}":                              "kind: Secret, stringData: {port: 5432}",
		"kind: ConfigMap, data: {a: null}, binaryData: null":                  "kind: ConfigMap, data: {a: ''}",
		"kind: Service, spec: {clusterIP: null, ports: [{nodePort: null}]}":   "kind: Service, spec: {ports: [{}]}",
		"kind: Widget, metadata: {name: a, uid: u, managedFields: []}":        "kind: Widget, metadata: {name: a}",
		"kind: Widget, spec: {a: null}":                                       "kind: Widget, spec: {a: null}",
	} {
		obj := objectOf(t, "{apiVersion: v1, "+text+"}")
		original := obj.DeepCopy()
		got, err := yaml.Marshal(Clean(obj))
		require.NoError(t, err)
		assert.YAMLEq(t, "{apiVersion: v1, "+want+"}", string(got))
		assert.Equal(t, original, obj)
	}
}
