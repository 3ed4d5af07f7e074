package e2e

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"

	"github.com/decklog/decklog/cli/internal/sandbox"
)

// The helpers here do what a kubectl command would, in one request. A kubectl process costs half as much as a deploy.

// resource returns the client for an object, named as kubectl takes it, and the object's name.
func (e *env) resource(object string) (dynamic.ResourceInterface, string) {
	kind, name, _ := strings.Cut(object, "/")
	known, ok := map[string]struct{ resource, version, namespace string }{
		"configmap":      {resource: "configmaps", namespace: e.ns},
		"crd":            {resource: "customresourcedefinitions.apiextensions.k8s.io"},
		"deployment":     {resource: "deployments.apps", namespace: e.ns},
		"hpa":            {resource: "horizontalpodautoscalers.autoscaling", version: "v2", namespace: e.ns},
		"job":            {resource: "jobs.batch", namespace: e.ns},
		"namespace":      {resource: "namespaces"},
		"package":        {resource: "packages.decklog.dev", version: "v1alpha1", namespace: e.state},
		"pdb":            {resource: "poddisruptionbudgets.policy", namespace: e.ns},
		"pod":            {resource: "pods", namespace: e.ns},
		"pv":             {resource: "persistentvolumes"},
		"pvc":            {resource: "persistentvolumeclaims", namespace: e.ns},
		"secret":         {resource: "secrets", namespace: e.ns},
		"service":        {resource: "services", namespace: e.ns},
		"serviceaccount": {resource: "serviceaccounts", namespace: e.ns},
		"statefulset":    {resource: "statefulsets.apps", namespace: e.ns},
		e.widgets():      {resource: e.widgets(), namespace: e.ns},
	}[kind]
	require.True(e, ok, "the kind %s is not in the table", kind)
	resource := schema.ParseGroupResource(known.resource).WithVersion(cmp.Or(known.version, "v1"))
	return dynamic.NewForConfigOrDie(e.cluster.Config).Resource(resource).Namespace(known.namespace), name
}

// lookUp returns some fields of an object as `kubectl get -o jsonpath` prints them, and whether the object exists.
func (e *env) lookUp(object, path string) (fields string, exists bool) {
	e.Helper()
	client, name := e.resource(object)
	live, err := client.Get(context.Background(), name, metav1.GetOptions{})
	// A 404 in plain text is for a resource that the server lacks, and says nothing of the object.
	if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		return "", false
	}
	require.NoError(e, err)
	template := jsonpath.New(object).AllowMissingKeys(true)
	require.NoError(e, template.Parse(path))
	var out strings.Builder
	require.NoError(e, template.Execute(&out, live.Object))
	return strings.TrimSpace(out.String()), true
}

// jsonpath returns some fields of an object that must exist.
func (e *env) jsonpath(object, path string) string {
	e.Helper()
	fields, exists := e.lookUp(object, path)
	require.True(e, exists, "there is no %s", object)
	return fields
}

// uid is empty for an object that does not exist.
func (e *env) uid(object string) string {
	e.Helper()
	uid, _ := e.lookUp(object, "{.metadata.uid}")
	return uid
}

// patch merges some JSON into an object, under the field manager of `kubectl patch`.
func (e *env) patch(object, merge string) {
	e.Helper()
	client, name := e.resource(object)
	_, err := client.Patch(context.Background(), name, types.MergePatchType, []byte(merge), metav1.PatchOptions{FieldManager: "kubectl-patch"})
	require.NoError(e, err)
}

// edit changes a [configMap] as somebody other than decklog.
func (e *env) edit(name, value string) {
	e.Helper()
	e.patch("configmap/"+name, fmt.Sprintf(`{"data": {"value": %q}}`, value))
}

func (e *env) removeFinalizers(object string) {
	e.Helper()
	e.patch(object, `{"metadata": {"finalizers": null}}`)
}

// openGate lets the pods of a "gated" image get ready.
func (e *env) openGate() {
	e.Helper()
	e.patch("namespace/"+e.ns, fmt.Sprintf(`{"metadata": {"labels": {%q: %q}}}`, sandbox.GateLabel, sandbox.GateOpen))
}

func (e *env) createNamespace(name string) {
	e.Helper()
	_, err := e.client.CoreV1().Namespaces().Create(e.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	require.NoError(e, err)
}

// awaitDefaultAccount makes the releases' namespace ready for pods.
func (e *env) awaitDefaultAccount() {
	e.createNamespace(e.ns)
	e.await("the default account", func() bool { return e.uid("serviceaccount/default") != "" })
}
