package recovery

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

var (
	shop       = events.Key{Package: "shop"}
	start      = time.Date(2026, 12, 24, 9, 0, 0, 0, time.UTC)
	errRefused = errors.New("refused the credentials")
)

func TestRetriesOfABlockedRecovery(t *testing.T) {
	// pauses fails a recovery again and again for an hour, or until the daemon gives it up.
	pauses := func(err error, policy Policy) (all []time.Duration, total time.Duration) {
		s := newSchedule(policy)
		for total < time.Hour {
			s.started(shop)
			if retried, _ := s.failed(shop, err, events.Head{}, start.Add(total)); !retried {
				break
			}
			next, _ := s.nextRetry()
			all = append(all, next.Sub(start)-total)
			total = next.Sub(start)
		}
		return all, total
	}

	all, total := pauses(operation.ErrTemporary, OutagesOnly)
	assert.Equal(t, 2*time.Second, all[len(all)-1])
	assert.InDelta(t, 10, total.Minutes(), 0.1)

	all, _ = pauses(errRefused, OutagesOnly)
	assert.Empty(t, all)

	for _, err := range []error{operation.ErrTemporary, errRefused} {
		all, total = pauses(err, KeepTrying)
		assert.Equal(t, []time.Duration{time.Second, 2 * time.Second}, all[:2])
		assert.Equal(t, time.Minute, all[len(all)-1])
		assert.GreaterOrEqual(t, total, time.Hour)
	}
}

func TestWhenAnUnfinishedPackageIsDue(t *testing.T) {
	type happening func(*schedule)
	started := func(s *schedule) { s.started(shop) }
	succeeded := func(s *schedule) { s.succeeded(shop) }
	failed := func(err error) happening {
		return func(s *schedule) { s.failed(shop, err, events.Head{Seq: 7}, start) }
	}
	seenAt := func(seq uint64) happening {
		return func(s *schedule) { s.review(shop, true, events.Head{Seq: seq}) }
	}
	seenFinished := func(s *schedule) { s.review(shop, false, events.Head{Seq: 7}) }
	outage, refusal := failed(operation.ErrTemporary), failed(errRefused)

	for name, c := range map[string]struct {
		history   []happening
		after     time.Duration
		due, idle bool
	}{
		"at first sight":                           {due: true, idle: true},
		"not while it has a worker":                {history: []happening{started}},
		"again after a success":                    {history: []happening{started, succeeded}, due: true, idle: true},
		"not during its pause":                     {history: []happening{started, outage, seenAt(7)}},
		"after its pause":                          {history: []happening{started, outage}, after: time.Second, due: true},
		"at once if another process appends":       {history: []happening{started, outage, seenAt(8)}, due: true, idle: true},
		"not for the events of its own worker":     {history: []happening{started, outage, started, seenAt(8)}, after: time.Hour},
		"not once it is given up":                  {history: []happening{started, refusal, seenAt(7)}, after: time.Hour, idle: true},
		"after all if another process appends":     {history: []happening{started, refusal, seenAt(8)}, due: true, idle: true},
		"afresh once it was seen to have finished": {history: []happening{started, outage, seenFinished}, due: true, idle: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchedule(OutagesOnly)
			for _, happen := range c.history {
				happen(s)
			}
			assert.Equal(t, c.due, len(s.due([]events.Key{shop}, start.Add(c.after))) == 1, "due")
			assert.Equal(t, c.idle, s.idle(), "idle")
		})
	}
}

func TestOnlyAChangeOfCauseIsNew(t *testing.T) {
	s := newSchedule(KeepTrying)
	var news []bool
	for _, err := range []error{errRefused, errRefused, operation.ErrTemporary} {
		s.started(shop)
		_, newCause := s.failed(shop, err, events.Head{}, start)
		news = append(news, newCause)
	}
	assert.Equal(t, []bool{true, false, true}, news)
}
