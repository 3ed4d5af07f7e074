package secret_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func withOnRemove(cmd string, c events.Concealment) *projector.Package {
	p := ready("a")
	p.Definition.Tool = "decklog v2"
	p.Definition.Components = []events.ComponentDefinition{{
		Name: "a", Spec: []byte(`{"name":"a","actions":{"onRemove":{"before":[{"cmd":"` + cmd + `"}]}}}`), Concealment: c,
		Removal: &events.RemovalInputs{Verbatim: true, Complete: true, Variables: map[string]string{"SITE": "blue"}},
	}}
	return p
}

func TestInputsOfARemovalOutlastZarfsRemovalsAndNotItsDeploys(t *testing.T) {
	p := withOnRemove("curl https://ann:hunter2@sso", events.Concealment{Secrets: []string{"hunter2"}})
	s := encode(t, p)
	assert.Contains(t, string(s.Data["decklog"]), `"format":4`, "an earlier decklog would run it without them")
	assert.Contains(t, string(encode(t, ready("a")).Data["decklog"]), `"format":4`, "an earlier decklog would drop what it has no field for")
	assert.Equal(t, p.Definition.Components, decode(t, s).Package.Definition.Components)

	s.Data["data"] = append(s.Data["data"], ' ')
	require.Equal(t, events.ByZarf, decode(t, s).Writer())
	assert.Equal(t, p.Definition.Components, decode(t, s).Package.Definition.Components)

	s.Data["data"] = bytes.Replace(s.Data["data"], []byte("decklog v2"), []byte("v0.84.0"), 1)
	assert.Equal(t, &events.RemovalInputs{Verbatim: true, Constants: map[string]string{}}, decode(t, s).Package.Definition.Components[0].Removal)
}

func TestSecretCompletesOnlyWhatALedgerLacks(t *testing.T) {
	whole, masked := withOnRemove("rm hunter2", events.Concealment{}), withOnRemove("rm [redacted]", events.Concealment{Sealed: "key:text"})
	assert.True(t, decode(t, encode(t, whole)).Completes(masked))
	assert.False(t, decode(t, encode(t, whole)).Completes(whole))
	assert.False(t, decode(t, encode(t, masked)).Completes(masked))
	assert.NotContains(t, string(encode(t, masked).Data["data"]), "rm [redacted]", "Zarf would run it")

	// An earlier decklog has adopted the secret, less the credentials in its URLs.
	stored, cut := decode(t, encode(t, whole)), withOnRemove("rm", events.Concealment{})
	cut.Definition.Components[0].Removal, cut.Adopted = nil, contentHash(encode(t, whole))
	assert.True(t, stored.Completes(cut))
}
