package observe

import (
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// An object's drift may clear or grow on record flapBurst times in a row, and then once each flapInterval.
// In between it stays on record as drifted. The repairs of a package have the same limit.
const (
	flapBurst    = 4
	flapInterval = 5 * time.Minute
)

func newFlapLimit() *rate.Limiter { return rate.NewLimiter(rate.Every(flapInterval), flapBurst) }

// flapLimits holds the limit of each object whose drift has changed.
type flapLimits map[events.Object]*rate.Limiter

// admit returns the news that may go on record now, and postpones the objects of the rest. A new drift always may.
func (f flapLimits) admit(p *projector.Package, news []events.Payload, left *remainder) []events.Payload {
	return slices.DeleteFunc(news, func(payload events.Payload) bool {
		var object events.Object
		switch payload := payload.(type) {
		case events.DriftCleared:
			object = payload.Object
		case events.DriftFound:
			if p.DriftOf(payload.Drift) != nil {
				object = payload.Object
			}
		}
		if object == (events.Object{}) {
			return false
		}
		if f[object] == nil {
			f[object] = newFlapLimit()
		}
		if f[object].Allow() {
			return false
		}
		left.postpone(object, f[object])
		return true
	})
}

// postpone has an object compared again once an exhausted limit allows one more.
func (r *remainder) postpone(object events.Object, limit *rate.Limiter) {
	r.add(object)
	wait := time.Duration((1-limit.Tokens())*float64(flapInterval)) + time.Second
	if r.after == 0 || wait < r.after {
		r.after = wait
	}
}
