package sign

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestSigning(t *testing.T) {
	change := events.Event{Type: events.TypeSecretProjected}
	for name, c := range map[string]struct {
		appended []events.Event
		// wait is the time after each append.
		wait   time.Duration
		panics bool
		want   int
	}{
		"nothing is signed unasked":     {},
		"a signature needs none":        {appended: []events.Event{{Type: events.TypeHeadSigned}}, wait: time.Minute},
		"each change is signed":         {appended: []events.Event{change, change}, wait: time.Minute, want: 2},
		"a stop signs what is left":     {appended: []events.Event{change}, want: 1},
		"signing goes on after a panic": {appended: []events.Event{change, change}, wait: time.Minute, panics: true, want: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				signed := 0
				s := New(func(context.Context) error {
					signed++
					if c.panics {
						panic("no key")
					}
					return nil
				}, slog.New(slog.DiscardHandler))
				stop := s.Start(t.Context())
				for _, e := range c.appended {
					s.Appended(e)
					<-time.After(c.wait)
				}
				stop()
				assert.Equal(t, c.want, signed)
			})
		})
	}
}
