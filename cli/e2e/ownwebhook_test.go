package e2e

import (
	"strings"
	"testing"
)

// ownWebhook refuses to delete anything in the test's namespace, as nobody serves it.
func ownWebhook(kind string) string {
	return `---
apiVersion: admissionregistration.k8s.io/v1
kind: ` + kind + `
metadata: {name: $NS}
webhooks:
  - name: dead.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {service: {namespace: $NS, name: nobody}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [DELETE], resources: ["*"], scope: Namespaced}]
`
}

func TestAChartsOwnDeadWebhookDoesNotBlockItsRemoval(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"} {
		t.Run(kind, func(t *testing.T) {
			e := newEnv(t)
			operator := app("operator", "ok").with(widget("{}") + ownWebhook(kind))
			operator.crds = widgetCRD
			e.ok("deploy", e.shop(operator))
			e.await("the webhook to refuse", func() bool {
				refusal := e.spawn("kubectl", "delete", "-n", e.ns, e.widgets()+"/w", "--dry-run=server").wait()
				return strings.Contains(refusal.stderr, "failed calling webhook")
			})

			e.ok("remove", "shop", "--yes", "--retries=0", "--timeout=30s")
			e.expectNothingLeft()
		})
	}
}
