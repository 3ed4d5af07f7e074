package events_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestActionTitle(t *testing.T) {
	for want, action := range map[string]events.Action{
		"Migrate":                    {Description: "Migrate", Cmd: "migrate up"},
		"migrate up":                 {Cmd: "migrate up\n"},
		"set -e ...":                 {Cmd: "\nset -e\nmigrate up"},
		"wait for pod web":           {Wait: &events.Wait{Cluster: &events.ClusterWait{Kind: "pod", Name: "web"}}},
		"wait for tcp://localhost:1": {Wait: &events.Wait{Network: &events.NetworkWait{Protocol: "tcp", Address: "localhost:1"}}},
	} {
		assert.Equal(t, want, action.Title())
	}
}

func TestResolveAppliesDefaultsToCommandsOnly(t *testing.T) {
	actions, err := events.ComponentDefinition{Spec: json.RawMessage(`{"actions": {"onRemove": {
		"defaults": {"mute": true, "maxRetries": 3, "dir": "scripts", "env": ["A=1"]},
		"before": [
			{"cmd": "drain", "mute": false, "maxRetries": 0, "env": ["A=2"]},
			{"wait": {"cluster": {"kind": "pod", "name": "web"}}, "maxRetries": 2}
		]}}}`)}.Actions()
	require.NoError(t, err)
	set := actions.OnRemove
	require.Len(t, set.Before, 2)

	assert.Equal(t, events.Action{Cmd: "drain", Mute: new(false), MaxRetries: new(0), Dir: new("scripts"), Env: []string{"A=1", "A=2"}},
		set.Resolve(set.Before[0]))
	assert.Equal(t, events.Action{Wait: set.Before[1].Wait}, set.Resolve(set.Before[1]))
}

func TestUnreadableActionsNameTheirComponent(t *testing.T) {
	_, err := events.ComponentDefinition{Name: "db", Spec: json.RawMessage(`{"actions": []}`)}.Actions()
	assert.ErrorContains(t, err, "component db")
}
