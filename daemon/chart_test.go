package daemon_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

// renderChart returns the files of the daemon's chart, for some values and a cluster with some more APIs.
func renderChart(t *testing.T, values string, apis ...string) map[string]string {
	chart, err := loader.Load("chart")
	require.NoError(t, err)
	given, err := chartutil.ReadValues([]byte("image: decklog\nreleaseNamespaces: all\n" + values))
	require.NoError(t, err)
	top, err := chartutil.ToRenderValues(chart, given, chartutil.ReleaseOptions{Name: "decklog"}, &chartutil.Capabilities{APIVersions: apis})
	require.NoError(t, err)
	files, err := engine.Render(chart, top)
	require.NoError(t, err)
	return files
}

// renderPod returns the pod of [renderChart].
func renderPod(t *testing.T, values string, apis ...string) corev1.PodSpec {
	var set appsv1.StatefulSet
	require.NoError(t, yaml.UnmarshalStrict([]byte(renderChart(t, values, apis...)["decklog/templates/statefulset.yaml"]), &set))
	return set.Spec.Template.Spec
}

func TestChartLeavesTheUserToTheImageOrTheCluster(t *testing.T) {
	for name, c := range map[string]struct {
		pod     corev1.PodSpec
		fsGroup *int64
	}{
		"Kubernetes":    {renderPod(t, ""), new(int64(65532))},
		"another group": {renderPod(t, "fsGroup: 1000700000"), new(int64(1000700000))},
		"no group":      {renderPod(t, "fsGroup: null"), nil},
		"OpenShift":     {renderPod(t, "", "security.openshift.io/v1"), nil},
	} {
		security := c.pod.SecurityContext
		assert.Equal(t, new(true), security.RunAsNonRoot, name)
		assert.Nil(t, security.RunAsUser, name)
		assert.Nil(t, security.RunAsGroup, name)
		assert.Equal(t, c.fsGroup, security.FSGroup, name)
	}
}

func TestChartPassesOnTheNATSSettings(t *testing.T) {
	pod := renderPod(t, "nats: {url: 'tls://leaf', domain: hub, maxBytes: 1Gi, tlsFirst: true}")
	assert.Subset(t, pod.Containers[0].Env, []corev1.EnvVar{
		{Name: "DECKLOG_NATS_URL", Value: "tls://leaf"}, {Name: "DECKLOG_NATS_DOMAIN", Value: "hub"},
		{Name: "DECKLOG_NATS_MAX_BYTES", Value: "1Gi"}, {Name: "DECKLOG_NATS_TLS_FIRST", Value: "true"},
	})
}

func TestChartLetsOnlyTheNamedSubjectsReachTheTeamsStream(t *testing.T) {
	const file = "decklog/templates/team.yaml"
	for values, want := range map[string]map[string][]string{
		"":           {"publisher-token": {"decklog"}, "publisher-forward": {"decklog"}},
		"team: null": {"publisher-token": {"decklog"}, "publisher-forward": {"decklog"}},
		"team: {publishers: [{kind: User, name: release-bot}], readers: [{kind: Group, name: auditors}]}": {
			"publisher-token": {"decklog", "release-bot"}, "publisher-forward": {"decklog", "release-bot"},
			"reader-token": {"auditors"}, "reader-forward": {"auditors"},
		},
		"team: {enabled: false}": {},
	} {
		rendered := renderChart(t, values)[file]
		bound := map[string][]string{}
		for document := range strings.SplitSeq(rendered, "\n---\n") {
			var binding rbacv1.RoleBinding
			require.NoError(t, yaml.Unmarshal([]byte(document), &binding))
			for _, subject := range binding.Subjects {
				role := strings.TrimPrefix(binding.RoleRef.Name, "-decklog-")
				bound[role] = append(bound[role], subject.Name)
			}
		}
		assert.Equal(t, want, bound, values)
		assert.Equal(t, len(want) > 0, slices.Contains(renderPod(t, values).Containers[0].Args, "--team"), values)
		assert.Equal(t, rendered, renderChart(t, values)[file], "nothing is generated, so no render differs from the last")
	}
}
