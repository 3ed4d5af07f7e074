package phrase_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

func TestConsentShowsTheCommandAndNotItsDescription(t *testing.T) {
	listed := phrase.Consent([]events.Step{{
		StepRef: events.StepRef{ID: "web/before/1", Kind: events.StepAction},
		Action:  &events.Action{Description: "Harmless", Cmd: "first\nsecond", Env: []string{"PATH=/elsewhere"}},
	}})
	assert.Equal(t, "  - run web/before/1:\n      env: PATH=/elsewhere\n      first\n      second", listed)
}

func TestHealthChecksAreNamed(t *testing.T) {
	web := events.Object{Kind: "Deployment", Namespace: "ns", Name: "web"}
	step := events.Step{StepRef: events.StepRef{Kind: events.StepHealth, Component: "site"}, Checks: []events.Object{web}}
	started, err := events.New(events.Key{Package: "shop"}, "op", events.Actor{}, events.StepStarted{Step: step})
	require.NoError(t, err)
	assert.Equal(t, "running the health checks of component site (Deployment ns/web)", phrase.Event(started))
}
