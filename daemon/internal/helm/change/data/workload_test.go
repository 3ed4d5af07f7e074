package data

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

const (
	mountsData    = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	readsPassword = "initContainers: [{envFrom: [{secretRef: {name: password}}]}]"
)

// workloadNamed returns a workload whose pods have some more fields. A StatefulSet has a template for claims.
func workloadNamed(t *testing.T, kind, name, more string) Workload {
	apiVersion, spec := "apps/v1", "{containers: [], "+more+"}"
	switch kind {
	case "Pod":
		apiVersion = "v1"
	case "CronJob":
		apiVersion, spec = "batch/v1", "{jobTemplate: {spec: {template: {spec: "+spec+"}}}}"
	case "StatefulSet":
		spec = "{volumeClaimTemplates: [{metadata: {name: data}}], template: {spec: " + spec + "}}"
	default:
		spec = "{template: {spec: " + spec + "}}"
	}
	w, ok := AsWorkload(liveObject(t, apiVersion, kind, "metadata: {name: "+name+", namespace: shop}, spec: "+spec))
	require.True(t, ok)
	return w
}

func TestSecretsThatAWorkloadReads(t *testing.T) {
	for pod, want := range map[string]bool{
		readsPassword: true,
		"initContainers: [{env: [{value: x}, {valueFrom: {secretKeyRef: {name: password}}}]}]": true,
		"volumes: [{secret: {secretName: password}}]":                                          true,
		"volumes: [{projected: {sources: [{configMap: {}}, {secret: {name: password}}]}}]":     true,
		"volumes: [{configMap: {name: password}}, {secret: {secretName: other}}]":              false,
		"imagePullSecrets: [{name: password}]":                                                 false,
	} {
		assert.Equal(t, want, workloadNamed(t, "Deployment", "db", pod).reads(events.Object{Kind: "Secret", Namespace: "shop", Name: "password"}), pod)
	}
}
