package events_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestSameCluster(t *testing.T) {
	known := events.Target{Context: "prod", Endpoint: "e1", UID: "u1"}
	for name, tc := range map[string]struct {
		other events.Target
		want  bool
	}{
		"under another context": {events.Target{Context: "live", Endpoint: "e1", UID: "u1"}, true},
		"UID not readable":      {events.Target{Endpoint: "e1"}, true},
		"made anew":             {events.Target{Context: "prod", Endpoint: "e1", UID: "u2"}, false},
		"another endpoint":      {events.Target{Context: "prod", Endpoint: "e2", UID: "u1"}, false},
	} {
		assert.Equal(t, tc.want, known.SameCluster(tc.other), name)
		assert.Equal(t, tc.want, tc.other.SameCluster(known), name)
	}
}

func TestPolicyForAStep(t *testing.T) {
	operation := events.Policy{OnFailure: events.Revert, Timeout: 5, Retries: 2}
	for name, tc := range map[string]struct {
		policy    events.Policy
		overrides events.PolicyOverrides
		want      events.Policy
	}{
		"none":           {operation, events.PolicyOverrides{}, operation},
		"failure policy": {operation, events.PolicyOverrides{OnFailure: events.Keep}, events.Policy{OnFailure: events.Keep, Timeout: 5, Retries: 2}},
		"timeout":        {operation, events.PolicyOverrides{Timeout: 1}, events.Policy{OnFailure: events.Revert, Timeout: 1, Retries: 2}},
		"no hooks":       {events.Policy{}, events.PolicyOverrides{NoHooks: true}, events.Policy{NoHooks: true}},
		"hooks stay off": {events.Policy{NoHooks: true}, events.PolicyOverrides{Timeout: 1}, events.Policy{NoHooks: true, Timeout: 1}},
	} {
		assert.Equal(t, tc.want, tc.policy.For(events.Step{Overrides: tc.overrides}), name)
	}
}
