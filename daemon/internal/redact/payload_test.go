package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

func inBase64(text []byte) (string, error) { return base64.StdEncoding.EncodeToString(text), nil }

func concealed[P events.Payload](t *testing.T, r *redact.Redactor, payload P) P {
	all, err := r.Conceal([]events.Payload{payload}, inBase64)
	require.NoError(t, err)
	return all[0].(P)
}

func TestCommandsAreRecordedMasked(t *testing.T) {
	const unchanged = ""
	for cmd, want := range map[string]string{
		`curl -H "Authorization: Bearer abc.def" api`:           `curl -H "Authorization: Bearer [redacted]" api`,
		`curl -H 'Authorization: token abcdef' api`:             `curl -H 'Authorization: token [redacted]' api`,
		`curl -H "X-Api-Key: abcdef" api`:                       `curl -H "X-Api-Key: [redacted]" api`,
		`curl -u ann:hunter2 api`:                               `curl -u ann:[redacted] api`,
		`curl https://ann:hunter2@api/?token=abc&v=2`:           `curl https://[redacted]@api/?token=[redacted]&v=2`,
		`curl -d "{\"password\":\"hunter2\"}" api`:              `curl -d "{\"password\":[redacted]}" api`,
		`kubectl create secret s --from-literal=password=hunt2`: `kubectl create secret s --from-literal=password=[redacted]`,
		`PGPASSWORD='a b' psql`:                                 `PGPASSWORD=[redacted] psql`,
		`vault login --token hunter2`:                           `vault login --token [redacted]`,
		`mysql -h db -phunter2 shop`:                            `mysql -h db -p[redacted] shop`,
		`psql -c "ALTER USER app PASSWORD 'hunter2'"`:           `psql -c "ALTER USER app PASSWORD '[redacted]'"`,
		`aws configure set aws_secret_access_key hunter2`:       `aws configure set aws_secret_access_key [redacted]`,
		`echo hunter2 | docker login --password-stdin`:          `echo [redacted] | docker login --password-stdin`,
		`SLACK_WEBHOOK=https://chat.example/T0 notify`:          `SLACK_WEBHOOK=[redacted] notify`,
		`docker login -u ann -p hunter2 registry`:               `docker login -u ann -p [redacted] registry`,

		`curl -H "Authorization: Bearer $TOKEN" https://ci:${WORD}@api`: unchanged,
		`TOKEN=$(cat token) PASSWORD="$ZARF_VAR_WORD" make`:             unchanged,
		`git clone ssh://git@git.example/repo && mkdir -p data`:         unchanged,
		`kubectl delete secret db -n shop`:                              unchanged,
	} {
		if want == unchanged {
			want = cmd
		}
		started := events.StepStarted{Step: events.Step{Action: &events.Action{Cmd: cmd}}}
		assert.Equal(t, want, concealed(t, &redact.Redactor{}, started).Action.Cmd)
		assert.Equal(t, cmd, started.Action.Cmd, "the caller's payload stays whole")
	}
}

func TestEveryTextOfAPayloadLosesItsCredentialsAndNoNameIsMasked(t *testing.T) {
	r := &redact.Redactor{}
	r.AddSecrets("my-shop")
	step := events.Step{StepRef: events.StepRef{ID: "my-shop/before/1", Component: "my-shop"}, Action: &events.Action{
		Env:  []string{"SSO_SECRET=two words", "REGION=eu", "TOKEN=$OTHER"},
		Wait: &events.Wait{Network: &events.NetworkWait{Address: "ann:hunter2@db/healthz"}},
	}}
	got := concealed(t, r, events.OperationStarted{
		Message: "from https://ann:hunter2@git.example, password=swordfish for my-shop", Steps: []events.Step{step},
		Origin: events.Origin{CIRun: "https://ci.example/run/1?token=abc"},
	})
	assert.Equal(t, "from https://[redacted]@git.example, password=[redacted] for [redacted]", got.Message)
	assert.Equal(t, "https://ci.example/run/1?token=[redacted]", got.Origin.CIRun)
	assert.Equal(t, step.StepRef, got.Steps[0].StepRef)
	assert.Equal(t, []string{"SSO_SECRET=[redacted]", "REGION=eu", "TOKEN=$OTHER"}, got.Steps[0].Action.Env)
	assert.Equal(t, "[redacted]@db/healthz", got.Steps[0].Action.Wait.Network.Address)
}

func TestOnlyThePartsOfADefinitionThatNeedItAreSealed(t *testing.T) {
	whole := events.Definition{
		Package: map[string]json.RawMessage{
			"constants": []byte(`[{"name":"LICENSE_KEY","value":"l1cense"},{"name":"APP","value":"shop"}]`),
			"variables": []byte(`[{"default":"d3fault","name":"DB_PASSWORD"}]`),
		},
		Components: []events.ComponentDefinition{
			{Name: "plain", Spec: []byte(`{"name":"plain","images":["t0ld-of:1"]}`)},
			{Name: "told", Spec: []byte(`{"name":"told","description":"t0ld-of, l1cense"}`), Foreign: true},
			{Name: "inputs", Spec: []byte(`{"name":"inputs"}`), Removal: &events.RemovalInputs{Variables: map[string]string{"SITE": "blue"}}},
		},
	}
	r := &redact.Redactor{}
	r.AddSecrets("t0ld-of")
	got := concealed(t, r, events.DefinitionRecorded{Definition: whole}).Definition
	assert.JSONEq(t, `[{"name":"LICENSE_KEY","value":"[redacted]"},{"name":"APP","value":"shop"}]`, string(got.Package["constants"]))
	assert.JSONEq(t, `[{"default":"[redacted]","name":"DB_PASSWORD"}]`, string(got.Package["variables"]))
	assert.NotEmpty(t, got.Sealed)
	assert.Equal(t, whole.Components[0], got.Components[0])
	assert.JSONEq(t, `{"name":"told","description":"[redacted], [redacted]"}`, string(got.Components[1].Spec))
	assert.True(t, got.Components[1].Foreign)
	assert.Empty(t, got.Components[2].Removal.Variables)
	assert.NotEmpty(t, got.Components[2].Sealed)
	assert.Equal(t, got, concealed(t, r, events.DefinitionRecorded{Definition: got}).Definition, "what is sealed stays as it is")

	// Another home, which was told no secret, adopts what was sealed.
	sealed, err := base64.StdEncoding.DecodeString(got.Components[1].Sealed)
	require.NoError(t, err)
	var told events.ComponentDefinition
	require.NoError(t, json.Unmarshal(sealed, &told))
	assert.Equal(t, whole.Components[1].Spec, told.Spec)
	adopted := concealed(t, &redact.Redactor{}, events.GenerationsAdopted{Generations: []events.Generation{
		{Definition: events.Definition{Components: []events.ComponentDefinition{told}}},
	}})
	assert.Equal(t, got.Components[1].Spec, adopted.Generations[0].Definition.Components[0].Spec)
}

func TestStoredEventsAreShownMasked(t *testing.T) {
	const data = `{"id":"token:1","action":{"cmd":"curl -H 'Authorization: Bearer %[1]s'"},"output":"password=%[1]s"}`
	stored := events.Event{Type: events.TypeStepFinished, Data: fmt.Appendf(nil, data, "hunter2")}
	assert.JSONEq(t, fmt.Sprintf(data, redact.Mask), string(new(redact.Redactor).Stored(stored).Data))
}
