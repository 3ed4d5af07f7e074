package action

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// serve answers with each status in turn, and with the last one from then on.
func serve(t *testing.T, statuses ...int) *httptest.Server {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(statuses[min(int(calls.Add(1)), len(statuses))-1])
	}))
	t.Cleanup(server.Close)
	return server
}

func waitFor(protocol string, server *httptest.Server, code int) events.Action {
	return events.Action{Description: "api", Wait: &events.Wait{
		Network: &events.NetworkWait{Protocol: protocol, Address: server.Listener.Addr().String(), Code: code},
	}}
}

func TestNetworkWaits(t *testing.T) {
	for name, tt := range map[string]struct {
		action    events.Action
		obstacles []string
	}{
		"tcp":             {waitFor("tcp", serve(t, 503), 0), nil},
		"http":            {waitFor("http", serve(t, 503, 200), 0), []string{"api (the status is 503, not 200)"}},
		"an unusual code": {waitFor("http", serve(t, 200, 404), 404), []string{"api (the status is 200, not 404)"}},
	} {
		var obstacles []string
		err := Wait(t.Context(), tt.action, nil, "", func(text string) { obstacles = append(obstacles, text) })
		require.NoError(t, err, name)
		assert.Equal(t, tt.obstacles, obstacles, name)
	}
}

func TestAWaitThatTimesOutNamesTheObstacle(t *testing.T) {
	a := waitFor("http", serve(t, 503), 0)
	a.MaxTotalSeconds = new(1)
	err := Wait(t.Context(), a, nil, "", func(string) {})
	require.ErrorIs(t, err, ErrTimeout)
	assert.EqualError(t, err, "timed out after 1s: the status is 503, not 200")
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	err := Wait(ctx, waitFor("http", serve(t, 503), 0), nil, "", func(string) { cancel(assert.AnError) })
	assert.ErrorIs(t, err, assert.AnError)
}

func TestMalformedWaitsFailAtOnce(t *testing.T) {
	for want, wait := range map[string]*events.Wait{
		"neither cluster nor network": {},
		"is not a JSONPath":           {Cluster: &events.ClusterWait{Condition: "{.a[}=b"}},
	} {
		assert.ErrorContains(t, Wait(t.Context(), events.Action{Wait: wait}, nil, "", nil), want)
	}
}

func TestParseCondition(t *testing.T) {
	pod := func(name, phase, ready string) (obj unstructured.Unstructured) {
		require.NoError(t, obj.UnmarshalJSON([]byte(`{"kind":"Pod","metadata":{"name":"`+name+`"},
			"status":{"phase":"`+phase+`","conditions":[{"type":"Ready","status":"`+ready+`"}]}}`)))
		return obj
	}
	type pods = []unstructured.Unstructured
	up, down := pod("up", "Running", "True"), pod("down", "Pending", "False")
	for _, tt := range []struct {
		condition string
		pods      pods
		obstacle  string
	}{
		{"", pods{down}, ""},
		{"Exists", nil, "not found"},
		{"delete", nil, ""},
		{"delete", pods{up}, "up is still there"},
		{"ready", pods{up}, ""},
		{"Ready", pods{up, down}, "down is not yet Ready"},
		{"Ready", nil, "not found"},
		{"Ready=false", pods{down}, ""},
		{"Available", pods{up}, "up is not yet Available"},
		{"'{.status.phase}'=Running", pods{up}, ""},
		{"{.status.phase}=Running", pods{down}, "down is not yet {.status.phase}=Running"},
		{`{.status.conditions[?(@.type=="Ready")].status}=True`, pods{up}, ""},
		{"{.status.phase}", pods{down}, ""},
		{"{.status.podIP}", pods{up}, "up is not yet {.status.podIP}"},
	} {
		test, err := parseCondition(tt.condition)
		require.NoError(t, err)
		if err := test(tt.pods); tt.obstacle == "" {
			assert.NoError(t, err, tt.condition)
		} else {
			assert.EqualError(t, err, tt.obstacle)
		}
	}
}
