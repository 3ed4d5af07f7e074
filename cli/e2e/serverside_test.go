package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// methods returns the apply method in each of Helm's records, by their names.
func (e *env) methods() (methods []string) {
	records, err := e.client.CoreV1().Secrets(e.ns).List(e.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	require.NoError(e, err)
	for _, record := range records.Items {
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record.Data["release"])))
		require.NoError(e, err)
		text, err := io.ReadAll(unzipped)
		require.NoError(e, err)
		methods = append(methods, decode[struct {
			Method string `json:"apply_method"`
		}](e, string(text)).Method)
	}
	return methods
}

// managers lists who owns fields of the ConfigMap "shop", and by which operation.
func (e *env) managers() (managers []string) {
	stored, err := e.client.CoreV1().ConfigMaps(e.ns).Get(e.Context(), "shop", metav1.GetOptions{})
	require.NoError(e, err)
	for _, entry := range stored.ManagedFields {
		managers = append(managers, fmt.Sprint(entry.Manager, " ", entry.Operation))
	}
	slices.Sort(managers)
	return managers
}

func TestHandEditIsAConflictUntilForced(t *testing.T) {
	byDeployAndInstall(t, func(e *env, apply func(component) []string) {
		chart := func(value string) []string {
			return append(apply(config("shop", value).with(configMap("other", value))), "--on-failure=revert")
		}
		manager := map[string]string{"deploy": "zarf", "install": "helm"}[chart("")[0]]
		e.ok(chart("1")...)
		assert.Equal(e, []string{manager + " Apply"}, e.managers())
		e.kubectl("patch", "configmap/shop", "-p", `{"data": {"value": "edited"}}`)

		assert.Contains(e, e.exits(1, append(chart("2"), "--dry-run")...).stderr, `conflict with "kubectl-patch"`)
		failed := e.exits(1, chart("2")...)
		assert.Contains(e, failed.stdout+failed.stderr, "--force-conflicts")
		assert.Equal(e, "edited 1", e.value("shop")+" "+e.value("other"), "the revert undoes its own change, and leaves the edit")
		assert.Equal(e, []string{"superseded", "failed", "deployed"}, e.releases()["shop"])

		e.ok(append(chart("2"), "--force-conflicts")...)
		assert.Equal(e, []string{manager + " Apply"}, e.managers())
		e.kubectl("patch", "configmap/shop", "-p", `{"data": {"value": "edited"}}`)
		e.exits(1, "rollback", "shop", "--yes", "--to=1", "--retries=0")
		e.ok("rollback", "shop", "--yes", "--to=1", "--force-conflicts")
		assert.Equal(e, "1", e.value("shop"))
		assert.Equal(e, []string{manager + " Apply"}, e.managers())
		assert.Equal(e, []string{"ssa"}, slices.Compact(e.methods()))
	})
}

func TestReleaseChangesMethodWithoutOrphans(t *testing.T) {
	e := newEnv(t)
	with := func(key string) component {
		return component{name: "shop", objects: "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {" + key + ": x, value: " + key + "} }"}
	}
	for _, step := range []struct {
		key  string
		args []string
	}{
		{"a", e.install("shop", with("a"), "--server-side=false")},
		{"b", e.install("shop", with("b"))},
		{"c", e.install("shop", with("c"), "--server-side=true")},
		{"d", e.install("shop", with("d"))},
		{"e", e.install("shop", with("e"), "--server-side=false")},
		{"e", e.install("shop", with("e"), "--server-side=true")},
		{"f", []string{"deploy", e.shop(with("f"))}},
	} {
		e.ok(step.args...)
		assert.JSONEq(t, fmt.Sprintf(`{%q: "x", "value": %[1]q}`, step.key), e.jsonpath("configmap/shop", "{.data}"))
	}
	assert.Equal(t, []string{"csa", "csa", "ssa", "ssa", "csa", "ssa", "ssa"}, e.methods())
	assert.Equal(t, []string{"zarf Apply"}, e.managers())
}

// byEachMethod runs a test with each apply method. Its function installs a chart, and expects an exit code.
func byEachMethod(t *testing.T, test func(e *env, serverSide bool, install func(code int, objects string, flags ...string) string)) {
	t.Parallel()
	for _, serverSide := range []bool{true, false} {
		t.Run(fmt.Sprint("server-side=", serverSide), func(t *testing.T) {
			e := newEnv(t)
			test(e, serverSide, func(code int, objects string, flags ...string) string {
				e.Helper()
				r := e.exits(code, e.install("shop", component{name: "shop", objects: objects}, append(flags, fmt.Sprint("--server-side=", serverSide))...)...)
				return r.stderr + r.stdout
			})
		})
	}
}

func TestPortsThatShareANumberAreToldApart(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		service := func(ports string) string {
			return "{apiVersion: v1, kind: Service, metadata: {name: dns, annotations: null}, spec: {ports: [" + ports + "]} }"
		}
		const tcp, udp = "{name: tcp, port: 53},", "{name: udp, port: 53, protocol: UDP},"
		install(0, service(tcp))
		install(0, service(tcp+udp))
		assert.Equal(e, "TCP UDP", e.jsonpath("service/dns", "{.spec.ports[*].protocol}"))
		e.kubectl("annotate", "service/dns", "somebody=else")
		assert.Contains(e, install(0, service(tcp+udp), "--debug"), "unchanged at revision 2")
		install(0, service(udp))
		assert.Equal(e, "UDP else", e.jsonpath("service/dns", "{.spec.ports[*].protocol} {.metadata.annotations.somebody}"))
	})
}

func TestRetryLeavesReplicasToTheAutoscaler(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		web := deployment("web", "ok")
		install(0, strings.Replace(web, "spec:\n", "spec:\n  replicas: 2\n", 1))
		install(1, web+rejected)
		e.kubectl("scale", "deployment/web", "--replicas=3")
		install(0, web)
		assert.Equal(e, "3", e.jsonpath("deployment/web", "{.spec.replicas}"))
	})
}

func TestMisspeltFieldIsAnErrorOnTheServersSide(t *testing.T) {
	byEachMethod(t, func(e *env, serverSide bool, install func(int, string, ...string) string) {
		code, want := 0, `unknown field "datta"`
		if serverSide {
			code, want = 1, ".datta: field not declared in schema"
		}
		assert.Contains(e, install(code, "{apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, datta: {} }", "--disable-openapi-validation"), want)
		assert.Contains(e, install(2, configMap("typo", "", "labels: {version: 1.0}")), "metadata.labels.version must be a string")
	})
}

func TestWebhookThatIsDownIsWaitedFor(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(configMap("dropped", ""))))
	e.refuseByDeadWebhook("configmaps")
	next := e.shop(config("one", "2").with(configMap("added", "")))
	timedOut := e.exits(1, "deploy", next, shortTimeout, "--on-failure=keep")
	assert.Regexp(t, `(?s)timed out.*failed calling webhook`, timedOut.stdout+timedOut.stderr)

	deploy := e.start("deploy", next).awaitSaying("failed calling webhook")
	e.kubectl("delete", "validatingwebhookconfiguration", e.ns)
	deploy.exits(0)
	assert.Equal(t, []string{"configmap/added", "configmap/one"}, e.objects())
}

// refuseByDeadWebhook puts a webhook that nobody serves in the way of all writes to a resource in the test's namespace.
func (e *env) refuseByDeadWebhook(resource string) {
	e.apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
  - name: dead.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: $NS, name: nobody}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [` + resource + `]}]
`)
	e.await("the webhook to refuse", func() bool {
		err := e.client.CoreV1().RESTClient().Post().Namespace(e.ns).Resource(resource).Param("dryRun", "All").
			Body([]byte(`{"metadata": {"name": "probe"}}`)).SetHeader("Content-Type", "application/json").Do(e.Context()).Error()
		return err != nil && strings.Contains(err.Error(), "failed calling webhook")
	})
}
