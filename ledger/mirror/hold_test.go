package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestHowLongEventsAreHeldBack(t *testing.T) {
	begin := time.Now()
	start := func(kind events.StepKind) events.Payload {
		return events.StepStarted{Step: events.Step{StepRef: events.StepRef{ID: "step", Kind: kind}}}
	}
	finish := events.StepFinished{StepRef: events.StepRef{ID: "step"}}
	for name, c := range map[string]struct {
		held []events.Payload
		// after is the time since the events, and until how long after them they are due, or zero for at once.
		after, until time.Duration
	}{
		"a chart is being compared":   {held: []events.Payload{start(events.StepApply)}, until: HoldLimit},
		"a command is running":        {held: []events.Payload{start(events.StepAction)}, until: busyLimit},
		"a command has run":           {held: []events.Payload{start(events.StepAction), finish}, until: HoldLimit},
		"the time is up":              {held: []events.Payload{events.RecordAdopted{}}, after: HoldLimit},
		"the clock has been set back": {held: []events.Payload{events.RecordAdopted{}}, after: -time.Hour},
	} {
		var o outbox
		for _, payload := range c.held {
			e, err := events.New(events.Key{}, "", events.Actor{}, payload)
			require.NoError(t, err)
			e.Time = begin
			o.held = append(o.held, e)
		}
		var want time.Time
		if c.until > 0 {
			want = begin.Add(c.until)
		}
		assert.Equal(t, want, o.holdUntil(begin.Add(c.after)), name)
	}
}
