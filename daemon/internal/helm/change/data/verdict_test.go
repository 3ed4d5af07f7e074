package data

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

func liveObject(t *testing.T, apiVersion, kind, rest string) *unstructured.Unstructured {
	objects := manifest.Parse("", "{apiVersion: "+apiVersion+", kind: "+kind+", "+rest+"}")
	require.NoError(t, objects.Err)
	return objects.Documents()[0].Unstructured
}

func claimNamed(name string, owners ...*unstructured.Unstructured) store {
	s := store{Object: events.Object{Kind: claimKind, Namespace: "shop", Name: name}}
	for _, owner := range owners {
		s.owners = append(s.owners, object.NameOf(owner))
	}
	return s
}

func TestJudgeData(t *testing.T) {
	const db = "metadata: {name: db, namespace: shop}"
	setWith := func(whenDeleted string) *unstructured.Unstructured {
		return liveObject(t, "apps/v1", "StatefulSet",
			db+", spec: {volumeClaimTemplates: [{metadata: {name: data}}], persistentVolumeClaimRetentionPolicy: {whenDeleted: "+whenDeleted+"}}")
	}
	claim, volume := liveObject(t, "v1", claimKind, db), liveObject(t, "v1", volumeKind, "metadata: {name: disk}")
	config, custom := liveObject(t, "v1", "ConfigMap", db), liveObject(t, "example.com/v1", "Database", db)
	crd := liveObject(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "metadata: {name: databases.example.com}")
	pod := liveObject(t, "v1", "Pod", db)
	scratch := claimNamed("db-scratch", pod)
	scratch.ephemeral = true
	seen := func(all ...store) stores { return stores{seen: all} }

	type verdict struct {
		holds string
		stays bool
	}
	const data, held, unseen = "stored data", "it holds the stored data of PersistentVolumeClaim shop/data-db-0", "it may hold stored data, in claims that you may not read"
	for name, c := range map[string]struct {
		live    *unstructured.Unstructured
		around  stores
		consent bool
		want    verdict
	}{
		"a claim":                   {live: claim, want: verdict{data, true}},
		"a volume":                  {live: volume, want: verdict{data, true}},
		"a claim, when asked":       {live: claim, consent: true, want: verdict{data, false}},
		"a claim that is going":     {live: liveObject(t, "v1", claimKind, "metadata: {name: db, deletionTimestamp: '2026-01-01T00:00:00Z'}")},
		"another group's like kind": {live: liveObject(t, "example.com/v1", claimKind, db)},

		"an object that owns nothing":  {live: custom, around: seen(claimNamed("data-db-0", config))},
		"any owner":                    {live: config, around: seen(claimNamed("data-db-0", config)), want: verdict{held, true}},
		"an owner's owner":             {live: custom, around: seen(claimNamed("data-db-0", config, custom)), want: verdict{held, true}},
		"an owner's CRD":               {live: crd, around: seen(claimNamed("data-db-0", custom, crd)), want: verdict{held, true}},
		"an owner, when asked":         {live: custom, around: seen(claimNamed("data-db-0", custom)), consent: true, want: verdict{held, false}},
		"an ephemeral volume's pod":    {live: pod, around: seen(scratch)},
		"a set that retains":           {live: setWith("Retain"), around: seen(claimNamed("data-db-0"))},
		"a set that deletes":           {live: setWith("Delete"), around: seen(claimNamed("data-db-0"), claimNamed("data-db-old-0")), want: verdict{held, true}},
		"a set that has no claims yet": {live: setWith("Delete")},

		"unseen claims, and a set that deletes": {live: setWith("Delete"), around: stores{partial: true}, want: verdict{unseen, true}},
		"unseen claims, and a custom resource":  {live: custom, around: stores{partial: true}, want: verdict{unseen, true}},
		"unseen claims, and a CRD, when asked":  {live: crd, around: stores{partial: true}, consent: true, want: verdict{unseen, false}},
		"unseen claims, and a ConfigMap":        {live: config, around: stores{partial: true}},
	} {
		got := judge(c.live, c.around, c.consent)
		assert.Equal(t, c.want, verdict{got.Holds, got.Stays}, name)
	}
}

func TestAVolumeStandsForTheClaimThatItIsBoundTo(t *testing.T) {
	const bound = "metadata: {name: disk}, spec: {claimRef: {namespace: shop, name: data}}, status: {phase: %s}"
	for phase, want := range map[string][]events.Object{"Bound": {claimNamed("data").Object}, "Released": nil} {
		assert.Equal(t, want, judge(liveObject(t, "v1", volumeKind, fmt.Sprintf(bound, phase)), stores{}, true).claims, phase)
	}
}
