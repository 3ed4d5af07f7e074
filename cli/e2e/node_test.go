package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// The tests whose names begin with TestNode run on a real kubelet, through `make e2e-node`.

// nodeImage has a shell, and missingImage is a tag that its registry lacks.
var (
	nodeImage    = cmp.Or(os.Getenv("NODE_IMAGE"), "busybox:1")
	missingImage = nodeImage + "-missing"
)

// onNode starts a parallel test on the real node, in a namespace that is ready for pods.
func onNode(t *testing.T) *env {
	needs(t, node != nil, "a real kubelet: make e2e-node")
	t.Parallel()
	e := envIn(t, node, natsURL, "decklog-"+rand.String(6))
	// The kubelet's back-offs are real too.
	e.lifetime = 5 * time.Minute
	t.Cleanup(func() {
		for _, name := range []string{e.ns, e.state} {
			_ = e.client.CoreV1().Namespaces().Delete(context.Background(), name, metav1.DeleteOptions{}) // it may never have been made
		}
	})
	e.awaitDefaultAccount()
	return e
}

// pod is the spec of a pod with one container, named main.
type pod struct {
	// script runs in a shell that has the ConfigMap "fix", if there is one, in its environment. By default it idles.
	script string
	image  string
	// container and spec are more fields, in flow style.
	container, spec string
}

const (
	idle = "trap exit TERM; sleep 9999 & wait"
	// onceFixed is a probe that passes in the containers that started after [env.fix].
	onceFixed = `readinessProbe: {exec: {command: [sh, -c, 'test -n "$FIXED"']}, periodSeconds: 1}`
	runsOnce  = "restartPolicy: Never"
)

func (p pod) String() string {
	return fmt.Sprintf(`{terminationGracePeriodSeconds: 1, containers: [{name: main, image: %q, command: [sh, -c, %q], `+
		`envFrom: [{configMapRef: {name: fix, optional: true} }], %s}], %s}`, cmp.Or(p.image, nodeImage), cmp.Or(p.script, idle), p.container, p.spec)
}

// in returns an object of a kind that has pods, named web, with more fields for its spec.
func (p pod) in(kind string, more ...string) string {
	const head = "---\n{apiVersion: %s, kind: %s, metadata: {name: web}, spec: %s }\n"
	apiVersion, selector := "apps/v1", "selector: {matchLabels: {app: web} },"
	switch kind {
	case "Pod":
		return fmt.Sprintf(head, "v1", kind, p)
	case "ReplicationController":
		apiVersion, selector = "v1", ""
	case "Job":
		apiVersion, selector, p.spec = "batch/v1", "", runsOnce+", "+p.spec
	}
	return fmt.Sprintf(head, apiVersion, kind, fmt.Sprintf("{%s template: {metadata: {labels: {app: web} }, spec: %s }, %s}", selector, p, strings.Join(more, ", ")))
}

// deploying returns the arguments that deploy some objects as the package's one chart.
func (e *env) deploying(objects string, flags ...string) []string {
	return append([]string{"deploy", e.shop(component{name: "web", objects: objects})}, flags...)
}

// fix sets FIXED in the containers that start from now on.
func (e *env) fix() { e.kubectl("create", "configmap", "fix", "--from-literal=FIXED=1") }

func (e *env) pods() []corev1.Pod {
	list, err := e.client.CoreV1().Pods(e.ns).List(e.Context(), metav1.ListOptions{})
	require.NoError(e, err)
	return list.Items
}

// awaitContainer waits until the first container of some pod is in a state.
func (e *env) awaitContainer(what string, holds func(corev1.ContainerStatus) bool) {
	e.await("a container that "+what, func() bool {
		for _, p := range e.pods() {
			if len(p.Status.ContainerStatuses) > 0 && holds(p.Status.ContainerStatuses[0]) {
				return true
			}
		}
		return false
	})
}

// expectCause checks that a failure's last message, status, failed and the history all match a pattern.
func (e *env) expectCause(r result, pattern string) {
	e.Helper()
	assert.Regexp(e, pattern, r.stdout, "the last message")
	assert.Regexp(e, pattern, e.status().Message, "status")
	assert.Regexp(e, pattern, e.failures()[0].Message, "failed")
	assert.Regexp(e, "failed: .*"+pattern, e.ok("history", "shop").stdout, "history")
}
