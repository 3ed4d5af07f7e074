package compat

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestHelmsEnvironmentAppliesUnlessDeployMadeTheLivelierPackage(t *testing.T) {
	type records = []*projector.Package
	record := func(phase events.Phase, override string) records {
		return records{{Key: events.Key{Package: "web", Override: override}, Record: events.Record{Phase: phase}}}
	}
	deployed, undeployed, uninstalled := record(events.PhaseReady, ""), record(events.PhaseRemoved, ""), record(events.PhaseRemoved, "shop")
	for name, tt := range map[string]struct {
		namespace                 string
		inContext, inHelmsCluster records
		want                      bool
	}{
		"nothing is on record":         {"shop", nil, nil, true},
		"deploy made it":               {"shop", deployed, deployed, false},
		"the installed one is removed": {"shop", deployed, uninstalled, false},
		"both are removed":             {"shop", undeployed, uninstalled, true},
		"it was in another namespace":  {"blog", undeployed, uninstalled, false},
	} {
		got, err := HelmEnv{Namespace: tt.namespace}.AppliesTo("web", tt.inContext, tt.inHelmsCluster)
		require.NoError(t, err, name)
		assert.Equal(t, tt.want, got, name)
	}
}

func TestANameThatBothCommandsHaveUsedInDifferentClustersIsRefused(t *testing.T) {
	deployed := &projector.Package{Key: events.Key{Package: "web"}, Record: events.Record{Phase: events.PhaseReady}}
	installed := &projector.Package{Key: events.Key{Package: "web", Override: "shop"}, Record: events.Record{Phase: events.PhaseReady}}
	require.NoError(t, json.Unmarshal([]byte(`{"components": [{"spec": {"charts": [{}]}}]}`), &installed.Definition))
	require.True(t, madeByInstall(installed))
	inContext, inHelmsCluster := []*projector.Package{deployed}, []*projector.Package{installed}

	for want, env := range map[string]HelmEnv{"say which with --context": {context: "prod"}, "say which with --kube-apiserver": {server: "https://127.0.0.1:1"}} {
		_, err := env.AppliesTo("web", inContext, inHelmsCluster)
		assert.ErrorContains(t, err, want)
		applies, err := env.AppliesTo("", inContext, inHelmsCluster)
		require.NoError(t, err)
		assert.True(t, applies, "a command without a name is about Helm's cluster")
	}
}

func TestHelmsContextDoesNotLeadAChangeToAPackageThatDeployMade(t *testing.T) {
	t.Setenv("HELM_DRIVER", "")
	t.Setenv("HELM_MAX_HISTORY", "3")
	env := HelmEnv{context: "prod"}
	var policy events.Policy
	require.ErrorContains(t, env.CheckChange(events.Key{Package: "web"}, &projector.Package{}, &policy), "pass --context prod")
	assert.Zero(t, policy.HistoryMax)
	require.NoError(t, env.CheckChange(events.Key{Package: "web", Override: "shop"}, &projector.Package{}, &policy))
	assert.Equal(t, 3, policy.HistoryMax)
}
