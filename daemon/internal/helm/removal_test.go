package helm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestDeletionRounds(t *testing.T) {
	objects := map[string]*unstructured.Unstructured{
		"web":     workloadNamed(t, "Deployment", "web", "").Unstructured,
		"files":   workloadNamed(t, "Deployment", "files", mountsData).Unstructured,
		"db":      workloadNamed(t, "StatefulSet", "db", "").Unstructured,
		"claim":   liveObject(t, "v1", claimKind, "metadata: {name: claim}"),
		"service": liveObject(t, "v1", "Service", "metadata: {name: service}"),
		"webhook": liveObject(t, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "metadata: {name: webhook}"),
	}
	for going, want := range map[string]string{
		"webhook service web":    "webhook service web",
		"service db claim":       "service db claim",
		"webhook service db web": "webhook web, service db",
		"files web":              "web, files",
		"web claim":              "web, claim",
	} {
		var findings []finding
		for name := range strings.FieldsSeq(going) {
			var f finding
			f.Object, f.Seen = nameOf(objects[name]), objects[name]
			findings = append(findings, f)
		}
		var got []string
		for _, round := range deletionRounds(findings) {
			var names []string
			for _, f := range round {
				names = append(names, f.Name)
			}
			got = append(got, strings.Join(names, " "))
		}
		assert.Equal(t, want, strings.Join(got, ", "), going)
	}
}
