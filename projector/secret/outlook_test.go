package secret_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// opened returns a package at the start of an operation on the components a, b and c, which have a chart each. Some are on record.
func opened(t *testing.T, kind events.OperationKind, onRecord ...string) *projector.Package {
	p := ready(onRecord...)
	p.Definition = ready("a", "b", "c").Definition
	start := events.OperationStarted{Kind: kind, Generation: 3}
	for _, name := range []string{"a", "b", "c"} {
		ref := events.StepRef{ID: name, Kind: events.StepApply, Component: name, Release: release(name)}
		if kind == events.Deploy {
			start.Deploys = append(start.Deploys, name)
		} else {
			start.Removes, ref.Kind = append(start.Removes, name), events.StepUninstall
		}
		start.Steps = append(start.Steps, events.Step{StepRef: ref, Version: "2"})
	}
	e, err := events.New(p.Key, "op", events.Actor{}, start)
	require.NoError(t, err)
	e.Ledger = p.Ledger
	require.NoError(t, p.Apply(e))
	return p
}

func TestZarfsRecordHasNothingThatLiesAhead(t *testing.T) {
	for name, c := range map[string]struct {
		kind              events.OperationKind
		onRecord, outlook []string
	}{
		"an install":               {events.Deploy, nil, nil},
		"a redeploy":               {events.Deploy, []string{"a", "b", "c"}, []string{"a", "b", "c"}},
		"a new chart among others": {events.Deploy, []string{"a", "c"}, []string{"a"}},
		"a removal":                {events.Remove, []string{"a", "b", "c"}, nil},
	} {
		encoded, outlook, err := secret.EncodeOver(opened(t, c.kind, c.onRecord...), nil)
		require.NoError(t, err)
		var record struct {
			DeployedComponents []struct{ InstalledCharts []struct{ ChartName string } }
		}
		require.NoError(t, json.Unmarshal(encoded.Data["data"], &record))
		var listed, upcoming []string
		for _, component := range record.DeployedComponents {
			listed = append(listed, component.InstalledCharts[0].ChartName)
		}
		for _, chart := range outlook.Charts {
			upcoming = append(upcoming, chart.Release.Name)
		}
		assert.Equal(t, c.onRecord, listed, name)
		assert.Equal(t, c.outlook, upcoming, name)
		assert.Equal(t, outlook, decode(t, encoded).Outlook, name)
	}
}

// earlierOutlook returns a secret that an earlier version wrote at the start of an operation on a, b and c.
func earlierOutlook(t *testing.T, operation string) *corev1.Secret {
	text, err := os.ReadFile("testdata/outlooks.json")
	require.NoError(t, err)
	var secrets map[string]struct{ Data, Decklog json.RawMessage }
	require.NoError(t, json.Unmarshal(text, &secrets))
	s := holding("shop", string(secrets[operation].Data))
	s.Data["decklog"] = secrets[operation].Decklog
	return s
}

func TestWhatAnEarlierVersionListedAheadIsNotOnRecord(t *testing.T) {
	stored := decode(t, earlierOutlook(t, "install"))
	assert.Empty(t, stored.Package.Components)
	assert.Equal(t, []events.Release{release("a"), release("b"), release("c")}, stored.Listed())
}

func TestAnotherHomeTellsFromHelmHowFarAnOperationGot(t *testing.T) {
	first := events.Revision{Number: 1, UID: "uid"}
	var (
		none         = secret.Release{}
		own          = secret.Release{Latest: first, Status: "deployed", Authors: []string{"op"}}
		theirs       = secret.Release{Latest: first, Status: "deployed", Authors: []string{""}}
		upgraded     = secret.Release{Latest: events.Revision{Number: 2}, Status: "deployed", Authors: []string{"op", ""}}
		uninstalling = secret.Release{Latest: first, Status: "uninstalling"}
		remains      = secret.Release{Remains: true}
	)
	redeploy, _, err := secret.EncodeOver(opened(t, events.Deploy, "a", "b", "c"), nil)
	require.NoError(t, err)
	install, parallel, removal := earlierOutlook(t, "install"), earlierOutlook(t, "parallel install"), earlierOutlook(t, "removal")
	for name, c := range map[string]struct {
		left *corev1.Secret
		live [3]secret.Release
		want string
	}{
		"a redeploy has reached the second":     {redeploy, [3]secret.Release{own, own, theirs}, "a Succeeded, b Failed, c Succeeded"},
		"nothing was made":                      {install, [3]secret.Release{none, none, none}, ""},
		"two were made":                         {install, [3]secret.Release{own, own, none}, "a Succeeded, b Failed"},
		"somebody else has made the next":       {install, [3]secret.Release{own, theirs, theirs}, "a Failed"},
		"somebody else has upgraded one":        {install, [3]secret.Release{own, upgraded, none}, "a Succeeded, b Failed"},
		"side by side, none is known as done":   {parallel, [3]secret.Release{own, theirs, own}, "a Failed, c Failed"},
		"the first uninstall may be on its way": {removal, [3]secret.Release{theirs, theirs, theirs}, "a Failed, b Succeeded, c Succeeded"},
		"so may the next":                       {removal, [3]secret.Release{none, theirs, theirs}, "b Failed, c Succeeded"},
		"one is being uninstalled":              {removal, [3]secret.Release{none, uninstalling, theirs}, "b Failed, c Succeeded"},
		"all have gone":                         {removal, [3]secret.Release{none, none, none}, "c Failed"},
		"what is there stays on record":         {removal, [3]secret.Release{theirs, remains, none}, "a Failed, b Failed, c Failed"},
	} {
		stored := decode(t, c.left)
		live := map[events.Release]secret.Release{release("a"): c.live[0], release("b"): c.live[1], release("c"): c.live[2]}
		adopted := secret.Adopt(&projector.Package{}, stored, live, events.Target{}, time.Time{})[1].(events.RecordAdopted)
		var got []string
		for _, component := range adopted.Record.Components {
			assert.Equal(t, component.Status, component.Charts[0].Status, name)
			got = append(got, component.Name+" "+string(component.Status))
		}
		assert.Equal(t, c.want, strings.Join(got, ", "), name)
	}
}
