package secret_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

func releaseOf(component string) events.Release {
	return events.Release{Namespace: "ns", Name: component}
}

// opened returns a package at the start of an operation on the components a, b and c, which have a chart each.
// They are on record if the operation is a removal. It calls edit with the plan and the definition.
func opened(t *testing.T, kind events.OperationKind, edit func(*events.OperationStarted, *events.Definition)) *projector.Package {
	p := &projector.Package{Key: events.Key{StateNamespace: "zarf", Package: "shop"}}
	start := events.OperationStarted{Kind: kind, Generation: 1}
	for _, name := range []string{"a", "b", "c"} {
		p.Definition.Components = append(p.Definition.Components, events.ComponentDefinition{Name: name, Spec: fmt.Appendf(nil, `{"name":%q}`, name)})
		add := func(kind events.StepKind, expect events.Revision) {
			ref := events.StepRef{ID: name + "/" + string(kind), Kind: kind, Component: name, Release: releaseOf(name)}
			start.Steps = append(start.Steps, events.Step{StepRef: ref, Version: "2", Expect: expect})
		}
		if kind == events.Deploy {
			start.Deploys = append(start.Deploys, name)
			add(events.StepApply, events.Revision{})
			continue
		}
		start.Removes = append(start.Removes, name)
		add(events.StepUninstall, events.Revision{Number: 1})
		add(events.StepPurge, events.Revision{Number: 1})
		chart := events.Chart{Release: releaseOf(name), Status: events.StatusSucceeded}
		p.Components = append(p.Components, events.Component{Name: name, Status: events.StatusSucceeded, Charts: []events.Chart{chart}})
	}
	if edit != nil {
		edit(&start, &p.Definition)
	}
	e, err := events.New(p.Key, "op", events.Actor{}, start)
	require.NoError(t, err)
	e.Ledger = "lost"
	require.NoError(t, p.Apply(e))
	return p
}

func TestWhatIsListedAheadForZarf(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*events.OperationStarted, *events.Definition)
		want string
	}{
		"new releases": {nil, "a b c"},
		"not a release that exists, until its turn": {
			func(s *events.OperationStarted, _ *events.Definition) { s.Steps[1].Expect.Number = 4 }, "a",
		},
		"not a component with onRemove actions": {func(_ *events.OperationStarted, d *events.Definition) {
			d.Components[2].Spec = []byte(`{"name":"c","actions":{"onRemove":{"before":[{"cmd":"true"}]}}}`)
		}, "a b"},
		"nothing after a command": {func(s *events.OperationStarted, _ *events.Definition) { s.Steps[0].Kind = events.StepAction }, ""},
	} {
		p := opened(t, events.Deploy, c.edit)
		encoded, _, err := secret.EncodeAhead(p, p.Outlook())
		require.NoError(t, err)
		var record struct {
			DeployedComponents []struct{ InstalledCharts []struct{ ChartName string } }
		}
		require.NoError(t, json.Unmarshal(encoded.Data["data"], &record))
		var listed []string
		for _, component := range record.DeployedComponents {
			listed = append(listed, component.InstalledCharts[0].ChartName)
		}
		assert.Equal(t, c.want, strings.Join(listed, " "), name)

		stored, err := secret.Decode(encoded)
		require.NoError(t, err)
		assert.Empty(t, stored.Package.Components, "%s: none of it is on record", name)
		assert.Len(t, stored.Listed(), len(listed), name)
	}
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
	parallel := func(s *events.OperationStarted, _ *events.Definition) { s.Policy.Parallel = 3 }
	for name, c := range map[string]struct {
		kind events.OperationKind
		edit func(*events.OperationStarted, *events.Definition)
		live [3]secret.Release
		want string
	}{
		"nothing was made":                      {events.Deploy, nil, [3]secret.Release{none, none, none}, ""},
		"two were made":                         {events.Deploy, nil, [3]secret.Release{own, own, none}, "a Succeeded, b Failed"},
		"somebody else has made the next":       {events.Deploy, nil, [3]secret.Release{own, theirs, theirs}, "a Failed"},
		"somebody else has upgraded one":        {events.Deploy, nil, [3]secret.Release{own, upgraded, none}, "a Succeeded, b Failed"},
		"side by side, none is known as done":   {events.Deploy, parallel, [3]secret.Release{own, theirs, own}, "a Failed, c Failed"},
		"the first uninstall may be on its way": {events.Remove, nil, [3]secret.Release{theirs, theirs, theirs}, "a Failed, b Succeeded, c Succeeded"},
		"so may the next":                       {events.Remove, nil, [3]secret.Release{none, theirs, theirs}, "b Failed, c Succeeded"},
		"one is being uninstalled":              {events.Remove, nil, [3]secret.Release{none, uninstalling, theirs}, "b Failed, c Succeeded"},
		"all have gone":                         {events.Remove, nil, [3]secret.Release{none, none, none}, "c Failed"},
		"what is there stays on record":         {events.Remove, nil, [3]secret.Release{theirs, remains, none}, "a Failed, b Failed, c Failed"},
	} {
		p := opened(t, c.kind, c.edit)
		encoded, _, err := secret.EncodeAhead(p, p.Outlook())
		require.NoError(t, err)
		stored, err := secret.Decode(encoded)
		require.NoError(t, err)
		live := map[events.Release]secret.Release{releaseOf("a"): c.live[0], releaseOf("b"): c.live[1], releaseOf("c"): c.live[2]}
		adopted := secret.Adopt(&projector.Package{}, stored, live, events.Target{}, time.Time{})[1].(events.RecordAdopted)
		var got []string
		for _, component := range adopted.Record.Components {
			assert.Equal(t, component.Status, component.Charts[0].Status, name)
			got = append(got, component.Name+" "+string(component.Status))
		}
		assert.Equal(t, c.want, strings.Join(got, ", "), name)
	}
}
