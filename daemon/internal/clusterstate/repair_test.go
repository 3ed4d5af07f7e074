package clusterstate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

func TestEachRepairNeedsItsLevel(t *testing.T) {
	const never = ForRebuild + 1
	for name, c := range map[string]struct {
		finding Finding
		least   RepairLevel
		writes  bool
	}{
		"in sync":                {Finding{State: InSync}, never, false},
		"another writer's":       {Finding{State: Foreign, Stored: &secret.Stored{}}, ForQuery, false},
		"removed":                {Finding{State: Missing, verdict: secret.Removed}, ForQuery, false},
		"behind":                 {Finding{State: Behind}, ForDaemon, true},
		"lost":                   {Finding{State: Missing, verdict: secret.Lost}, ForDaemon, true},
		"lost or removed":        {Finding{State: Missing, verdict: secret.Undecided}, ForOperation, true},
		"lost, releases changed": {Finding{State: Missing, verdict: secret.Diverged}, ForRebuild, true},
	} {
		for level := ForQuery; level <= ForRebuild; level++ {
			planned := planRepair(&projector.Package{}, c.finding, level, events.Target{}, time.Time{})
			assert.Equal(t, level >= c.least, planned.summary != "", "%s at level %d", name, level)
			assert.Equal(t, level >= c.least && c.writes, planned.write, "%s at level %d", name, level)
		}
	}
}

func TestWriteOfTheSecretKeepsWhatOthersAdded(t *testing.T) {
	with := func(label, key, value string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{label: value}}, Data: map[string][]byte{key: []byte(value), "data": []byte(value)}}
	}
	next := overwrite(with("theirs", "backup", "old"), with("ours", "decklog", "new"))
	assert.Equal(t, map[string]string{"theirs": "old", "ours": "new"}, next.Labels)
	assert.Equal(t, map[string][]byte{"backup": []byte("old"), "decklog": []byte("new"), "data": []byte("new")}, next.Data)
}

func TestSecretOfTheFirstReleaseIsInSyncWithoutItsRevisions(t *testing.T) {
	p := &projector.Package{Key: events.Key{Package: "shop"}}
	p.Components = []events.Component{{Name: "web", Charts: []events.Chart{{Release: events.Release{Name: "web"}}}}}
	old, err := secret.Encode(p)
	require.NoError(t, err)
	require.NotContains(t, string(old.Data["decklog"]), "revision")

	p.Components[0].Charts[0].Revision.Number = 2
	current, err := secret.Encode(p)
	require.NoError(t, err)
	assert.False(t, matches(p, current), "it has lost its generations")
	require.NoError(t, secret.AddGenerations(current, nil))
	assert.True(t, matches(p, old))
	assert.True(t, matches(p, current))
	p.Components[0].Charts[0].Revision.Number = 3
	assert.False(t, matches(p, current))
}
