package sign

import (
	"context"
	"errors"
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
		wait time.Duration
		// failures is how many tries fail, or panic.
		failures int
		panics   bool
		want     int
	}{
		"nothing is signed unasked":               {},
		"a signature needs none":                  {appended: []events.Event{{Type: events.TypeHeadSigned}}, wait: time.Minute},
		"each change is signed":                   {appended: []events.Event{change, change}, wait: time.Minute, want: 2},
		"a stop signs what is left":               {appended: []events.Event{change}, want: 1},
		"signing goes on after a panic":           {appended: []events.Event{change, change}, wait: time.Minute, failures: 1, panics: true, want: 3},
		"a failure is tried again until it works": {appended: []events.Event{change}, wait: time.Hour, failures: 20, want: 21},
		"a stop ends the tries":                   {appended: []events.Event{change}, wait: 2 * time.Second, failures: 20, want: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				signed := 0
				s := New(func(context.Context) error {
					signed++
					switch {
					case signed > c.failures:
						return nil
					case c.panics:
						panic("no key")
					}
					return errors.New("no agent")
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
