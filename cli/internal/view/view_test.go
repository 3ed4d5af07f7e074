package view_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/progress"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

var (
	shop = events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop"}
	noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
)

func sealed(t *testing.T, payload events.Payload) events.Event {
	e, err := events.New(shop, "op", events.Actor{User: "u", Host: "h"}, payload)
	require.NoError(t, err)
	e, err = e.Seal("ledger", events.Head{}, noon)
	require.NoError(t, err)
	return e
}

func TestFailureJSON(t *testing.T) {
	var out strings.Builder
	require.NoError(t, view.JSON(&out, view.NewFailure(shop, projector.Failure{
		Component: "web", Chart: "nginx", Release: events.Release{Namespace: "ns", Name: "site"},
		Failure: events.Failure{Step: "web/apply/ns/site", Reason: events.ReasonTimeout, Message: "slow", Time: noon, Since: noon},
	}, true)))
	assert.JSONEq(t, `{"package": "shop", "component": "web", "chart": "nginx", "release": "site", "namespace": "ns",
		"reason": "Timeout", "message": "slow", "time": "2026-03-10T12:00:00Z", "since": "2026-03-10T12:00:00Z",
		"step": "web/apply/ns/site", "current": true, "namespaceOverride": "", "cluster": "c", "clusterName": "c"}`, out.String())
}

func TestStatusJSON(t *testing.T) {
	p := &projector.Package{Key: shop, FirstDeployed: noon, Changed: noon, Record: events.Record{
		Phase: events.PhaseReady, Reason: events.ReasonDeployed, Generation: 2,
		Components: []events.Component{{Name: "web", Status: events.StatusSucceeded, Charts: []events.Chart{{
			Name: "nginx", Version: "1.0.0", Release: events.Release{Namespace: "ns", Name: "site"},
			Status: events.StatusSucceeded, Revision: events.Revision{Number: 3}, HelmStatus: "deployed",
		}}}},
	}}
	var out strings.Builder
	require.NoError(t, view.JSON(&out, view.NewPackage(p, false)))
	assert.JSONEq(t, `{"name": "shop", "phase": "Ready", "reason": "Deployed", "message": "", "version": "", "generation": 2,
		"namespaceOverride": "", "stateNamespace": "zarf", "cluster": "c", "clusterName": "c", "server": "", "chartCount": 1, "chartsSucceeded": 1,
		"chartsPlanned": 1, "chartsDone": 1,
		"firstDeployed": "2026-03-10T12:00:00Z", "lastChanged": "2026-03-10T12:00:00Z", "goodGenerations": [],
		"components": [{"name": "web", "status": "Succeeded", "dropped": false, "charts": [{"name": "nginx", "version": "1.0.0",
			"namespace": "ns", "release": "site", "status": "Succeeded", "revision": 3, "helmStatus": "deployed", "dropped": false}]}]}`,
		out.String())
}

func TestRecordedTextHasNoControlCharacters(t *testing.T) {
	e := sealed(t, events.StepFinished{StepRef: events.StepRef{ID: "s"}, Outcome: events.Failed, Message: "\x1b[2Jgone\r\u202e"})
	var out strings.Builder
	require.NoError(t, view.NewHistory(&out, true, false).Print(e))
	printer := progress.New(&out)
	printer.Event(e)
	printer.Close()
	assert.Equal(t, 2, strings.Count(out.String(), "[2Jgone"))
	assert.False(t, strings.ContainsAny(out.String(), "\x1b\r\u202e"), "%q", out.String())
}

func TestHistoryJSONIsAnArrayOfAnyLength(t *testing.T) {
	for length := range 3 {
		var out strings.Builder
		history := view.NewExport(&out, true)
		for range length {
			require.NoError(t, history.Print(sealed(t, events.OperationResumed{})))
		}
		require.NoError(t, history.Close())
		var decoded []events.Event
		require.NoError(t, json.Unmarshal([]byte(out.String()), &decoded))
		assert.Len(t, decoded, length)
	}
}

func TestHistoryKeepsEachOperationTogether(t *testing.T) {
	var log []events.Event
	for i, payload := range []events.Payload{
		events.OperationStarted{Message: "two\nlines", Origin: events.Origin{KubernetesUser: "admin"}}, events.OperationStarted{},
		events.OperationFinished{}, events.OperationFinished{}, events.SecretProjected{}, events.SecretProjected{},
	} {
		e := sealed(t, payload)
		e.Seq, e.Package = uint64(i+1), []string{"shop", "blog"}[i%2]
		e.Operation = e.Package + "-op"
		if i >= 4 {
			e.Operation = ""
		}
		log = append(log, e)
	}
	for live, want := range map[bool]string{
		false: "shop, 1 lines as 3 5 blog, 2 4 6",
		true:  "shop, 1 lines as blog, 2 shop, 3 blog, 4 shop, 5 blog, 6",
	} {
		var out strings.Builder
		history := view.NewHistory(&out, live, false)
		for _, e := range log {
			require.NoError(t, history.Print(e))
		}
		var starts []string
		for line := range strings.Lines(out.String()) {
			starts = append(starts, strings.Fields(line + " .")[0])
		}
		assert.Equal(t, want, strings.ReplaceAll(strings.Join(starts, " "), " .", ""), "all is printed before the end, as all has ended")
		assert.Contains(t, out.String(), "\n                               lines\n")
	}
}
