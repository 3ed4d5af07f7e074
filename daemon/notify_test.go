package daemon_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestChartTakesTheWebhookFromASecret(t *testing.T) {
	for _, arg := range renderPod(t, "").Containers[0].Args {
		assert.NotContains(t, arg, "notify")
	}

	pod := renderPod(t, "notify: {secret: hook, format: cloudevents, successes: true, caKey: roots, proxy: 'http://proxy:3128'}")
	daemon := pod.Containers[0]
	assert.Subset(t, daemon.Args, []string{"--notify-format=cloudevents", "--notify-successes", "--notify-ca=/etc/decklog/notify/ca.crt"})
	url := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "hook"}, Key: "url"}
	assert.Subset(t, daemon.Env, []corev1.EnvVar{
		{Name: "DECKLOG_NOTIFY_URL", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: url}},
		{Name: "HTTPS_PROXY", Value: "http://proxy:3128"}, {Name: "NO_PROXY", Value: "$(KUBERNETES_SERVICE_HOST),.svc,.cluster.local"},
	})
	assert.Contains(t, daemon.VolumeMounts, corev1.VolumeMount{Name: "notify", MountPath: "/etc/decklog/notify", ReadOnly: true})
	roots := &corev1.SecretVolumeSource{SecretName: "hook", Items: []corev1.KeyToPath{{Key: "roots", Path: "ca.crt"}}}
	assert.Contains(t, pod.Volumes, corev1.Volume{Name: "notify", VolumeSource: corev1.VolumeSource{Secret: roots}})
}
