package advice_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/advice"
	"github.com/decklog/decklog/events"
)

func TestWhatAHandoverOwesComesFirst(t *testing.T) {
	const owed = "carry out the deploy's failure policy: decklog recover shop"
	for setback, want := range map[events.Setback]string{
		"":                  "settle what the operation left pending, and ",
		events.LackedRights: "with more rights, ",
		events.UndoFailed:   "once the cause is gone, ",
	} {
		p := failed()
		p.Handover = &events.Handover{Kind: events.Deploy, Setback: setback}
		if setback == events.LackedRights {
			p.Manual = []string{want + owed}
		}
		assert.Equal(t, want+owed+" --context east", advice.For(advice.Situation{Package: p}, commands)[0])
	}
}
