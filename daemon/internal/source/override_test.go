package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/events"
)

func TestOverride(t *testing.T) {
	pkg := files{"zarf.yaml": oneChart + `    manifests: [{name: config, namespace: shop, files: [config.yaml]}]
    actions:
      onDeploy:
        before:
          - wait: {cluster: {kind: pod, name: a, namespace: shop}}
      onRemove:
        after:
          - wait: {cluster: {kind: pod, name: a, namespace: shop}}
          - wait: {cluster: {kind: pod, name: b, namespace: elsewhere}}
`}.load(t, Options{Namespace: "staging"})

	assert.Equal(t, "staging", pkg.Override)
	for _, c := range pkg.Components[0].Charts {
		assert.Equal(t, "staging", c.Release.Namespace)
	}
	recorded := string(pkg.Definition.Components[0].Spec)
	assert.Equal(t, 4, strings.Count(recorded, `"namespace":"staging"`))
	assert.Contains(t, recorded, `"namespace":"elsewhere"`)
}

func TestOverrideMovesWhatNamesTheNamespace(t *testing.T) {
	pkg := files{"zarf.yaml": oneChart + `    healthChecks:
      - {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: shop}
      - {apiVersion: apps/v1, kind: Deployment, namespace: elsewhere, name: db}
      - {apiVersion: v1, kind: Namespace, name: shop}
    actions:
      onDeploy:
        after:
          - wait: {cluster: {kind: ns, name: shop}}
          - wait: {cluster: {kind: pod, name: shop}}
          - wait: {network: {protocol: tcp, address: "shop.shop.svc.cluster.local:80"}}
`}.load(t, Options{Namespace: "staging"})

	c := pkg.Components[0]
	assert.Equal(t, []events.Object{
		{Group: "apps", Kind: "Deployment", Namespace: "staging", Name: "shop"},
		{Group: "apps", Kind: "Deployment", Namespace: "elsewhere", Name: "db"},
		{Kind: "Namespace", Name: "staging"},
	}, c.Checks)
	assert.Equal(t, events.ClusterWait{Kind: "ns", Name: "staging"}, *c.OnDeploy.After[0].Wait.Cluster)
	assert.Equal(t, events.ClusterWait{Kind: "pod", Name: "shop"}, *c.OnDeploy.After[1].Wait.Cluster)
	assert.Equal(t, "shop.staging.svc.cluster.local:80", c.OnDeploy.After[2].Wait.Network.Address)
	assert.Equal(t, "shop", c.Charts[0].MovedFrom)
}

func TestOverrideMovesAWaitWhoseNamespaceIsComputed(t *testing.T) {
	pkg := files{"zarf.yaml": oneChart + `    actions:
      onDeploy:
        after:
          - wait: {cluster: {kind: pod, name: a, namespace: "${ZARF_CONST_OWN}"}}
          - {template: true, wait: {cluster: {kind: pod, name: a, namespace: "{{ .Constants.OWN }}"}}}
          - wait: {cluster: {kind: pod, name: a, namespace: $ZARF_VAR_OTHER}}
          - {template: true, wait: {network: {protocol: tcp, address: "$ZARF_VAR_OTHER.{{ .Constants.OWN }}.svc:80"}}}
constants: [{name: OWN, value: shop}]
variables: [{name: OTHER, default: elsewhere}]
`}.load(t, Options{Namespace: "staging"})

	waits := pkg.Components[0].OnDeploy.After
	for i, want := range []string{"staging", "staging", "$ZARF_VAR_OTHER"} {
		assert.Equal(t, want, waits[i].Wait.Cluster.Namespace)
	}
	assert.Equal(t, "$ZARF_VAR_OTHER.staging.svc:80", waits[3].Wait.Network.Address)
}

func TestHealthChecksFollowTheChartsThatABundleMoves(t *testing.T) {
	for to, want := range map[[2]string]string{{"staging", "staging"}: "staging", {"staging", ""}: "shop", {"staging", "other"}: "shop"} {
		d := &zarfyaml.Definition{Components: []zarfyaml.Component{{
			Name:         "app",
			Charts:       []zarfyaml.Chart{{Name: "web", Namespace: "shop"}, {Name: "db", Namespace: "shop"}},
			HealthChecks: []zarfyaml.HealthCheck{{Kind: "Service", Namespace: "shop", Name: "web"}},
		}}}
		member := Member{Overrides: map[content.ChartName]content.Override{{Component: "app", Chart: "web"}: {Namespace: to[0]}, {Component: "app", Chart: "db"}: {Namespace: to[1]}}}
		assert.NoError(t, member.moveCharts(d))
		assert.Equal(t, want, d.Components[0].HealthChecks[0].Namespace, to)
	}
}

func TestOverrideRefused(t *testing.T) {
	for _, tc := range []struct{ text, namespace, want string }{
		{oneChart, "Staging", `--namespace "Staging" is not valid`},
		{strings.Replace(oneChart, "demo", "demo, allowNamespaceOverride: false", 1), "staging", "zarf.yaml:2: allowNamespaceOverride is false"},
		{oneChart + "    manifests: [{name: config, files: [config.yaml]}]\n", "staging", "this one has default, shop"},
	} {
		assert.Contains(t, files{"zarf.yaml": tc.text}.fail(t, Options{Namespace: tc.namespace}), tc.want)
	}
}
