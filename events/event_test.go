package events_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

var (
	shop = events.Key{Cluster: "c1", StateNamespace: "zarf", Package: "shop"}
	ada  = events.Actor{User: "ada", Host: "laptop"}
	noon = time.Date(2026, 1, 2, 13, 0, 0, 0, time.FixedZone("CET", 3600))
)

func seal(t *testing.T, payload events.Payload, after events.Head) (events.Event, error) {
	t.Helper()
	draft, err := events.New(shop, "op1", ada, payload)
	require.NoError(t, err)
	return draft.Seal("l1", after, noon)
}

func TestStoredForm(t *testing.T) {
	e, err := seal(t, events.CancelRequested{Via: "SIGINT"}, events.Head{Seq: 6, Hash: "abc"})
	require.NoError(t, err)

	assert.Equal(t, `{"seq":7,"ledger":"l1","time":"2026-01-02T12:00:00Z","type":"CancelRequested",`+
		`"cluster":"c1","stateNamespace":"zarf","package":"shop","operation":"op1",`+
		`"actor":{"user":"ada","host":"laptop"},"data":{"via":"SIGINT"},"prev":"abc"}`, string(e.Bytes()))
	assert.Equal(t, events.Head{Seq: 7, Hash: events.Hash(e.Bytes())}, e.Head())
}

func TestHashIsHexSHA256(t *testing.T) {
	assert.Equal(t, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", events.Hash([]byte("abc")))
}

func TestRoundTrip(t *testing.T) {
	payload := events.OperationStarted{
		Kind:   events.Deploy,
		Policy: events.Policy{OnFailure: events.Revert, Timeout: events.Duration(15 * time.Minute)},
		Steps: []events.Step{
			{StepRef: events.StepRef{ID: "a", Kind: events.StepApply, Release: events.Release{Namespace: "shop", Name: "web"}}},
			{StepRef: events.StepRef{ID: "b", Kind: events.StepAction}, Needs: []string{"a"},
				Action: &events.Action{Cmd: "true && echo <ö>", MaxRetries: new(0)}},
		},
	}
	sealed, err := seal(t, payload, events.Head{})
	require.NoError(t, err)
	assert.Contains(t, string(sealed.Bytes()), `"timeout":"15m0s"`)

	decoded, err := events.Decode(sealed.Bytes())
	require.NoError(t, err)
	assert.Equal(t, sealed, decoded)
	got, err := decoded.Payload()
	require.NoError(t, err)
	assert.Equal(t, payload, got)
}

func TestEveryTypeDecodesToItsOwnPayload(t *testing.T) {
	require.NotEmpty(t, events.Types())
	for _, name := range events.Types() {
		payload, err := events.Event{Type: name, Data: json.RawMessage(`{}`)}.Payload()
		require.NoError(t, err)
		assert.Equal(t, name, payload.Type())
		assert.NotEqual(t, events.Unknown{Name: name}, payload)
		assert.Regexp(t, `^[A-Za-z]+$`, name, "a type is a NATS subject token")
	}
}

func TestWhatALaterVersionWroteIsKept(t *testing.T) {
	for stored, want := range map[string]events.Payload{
		`{"seq": 3, "region": "eu", "type": "CancelRequested", "data": {"via": "SIGHUP", "why": 1}}`: events.CancelRequested{Via: "SIGHUP"},
		`{"seq": 3, "type": "PackageSigned", "data": ["not", "an", "object"]}`:                       events.Unknown{Name: "PackageSigned"},
	} {
		e, err := events.Decode([]byte(stored))
		require.NoError(t, err)
		assert.Equal(t, stored, string(e.Bytes()))
		assert.Equal(t, events.Head{Seq: 3, Hash: events.Hash([]byte(stored))}, e.Head())

		payload, err := e.Payload()
		require.NoError(t, err)
		assert.Equal(t, want, payload)
		assert.Equal(t, e.Type, payload.Type())
	}
}

func TestSizeLimit(t *testing.T) {
	sized := func(n int) (events.Event, error) {
		return seal(t, events.RecoveryBlocked{Message: strings.Repeat("x", n)}, events.Head{})
	}
	empty, err := sized(0)
	require.NoError(t, err)
	room := events.MaxSize - len(empty.Bytes())

	full, err := sized(room)
	require.NoError(t, err)
	assert.Len(t, full.Bytes(), events.MaxSize)
	_, err = sized(room + 1)
	assert.ErrorIs(t, err, events.ErrTooLarge)
}

func TestMalformedEvents(t *testing.T) {
	for _, stored := range []string{"", `{"seq":1`, `[]`, `{"seq":-1}`, `{"time":"noon"}`} {
		_, err := events.Decode([]byte(stored))
		assert.Error(t, err, stored)
	}
	_, err := events.Event{Seq: 4, Type: events.TypeOperationStarted, Data: json.RawMessage(`{"policy":{"timeout":"soon"}}`)}.Payload()
	assert.ErrorContains(t, err, "event 4 (OperationStarted)")
}
