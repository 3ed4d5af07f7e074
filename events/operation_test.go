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
