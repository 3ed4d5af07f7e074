package recovery

import (
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
)

// Policy says which failed recoveries are tried again.
type Policy int

const (
	// KeepTrying retries every failure, for ever.
	KeepTrying Policy = iota
	// OutagesOnly retries only what waiting may cure, and only for ten minutes.
	OutagesOnly
)

var (
	firstPause   = timescale.Of(time.Second)
	longestPause = timescale.Of(time.Minute)
	// For the first outageLimit of an outage, the pause grows no longer than outagePause.
	outageLimit = timescale.Of(10 * time.Minute)
	outagePause = timescale.Of(2 * time.Second)
)

// schedule says which packages need a worker, and when. It reads neither the ledger nor the clock.
type schedule struct {
	policy   Policy
	backoff  workqueue.TypedRateLimiter[events.Key]
	working  map[events.Key]bool
	failures map[events.Key]*failure
}

// failure describes a package's unbroken run of failed recoveries.
type failure struct {
	// since is the time of the first failure, and cause the text of the last.
	since time.Time
	cause string
	// head is the package's head after the last failure.
	head events.Head
	// retryAt is zero while a worker has the package, and once it has been given up.
	retryAt time.Time
}

func newSchedule(policy Policy) *schedule {
	return &schedule{
		policy:   policy,
		backoff:  workqueue.NewTypedItemExponentialFailureRateLimiter[events.Key](firstPause, longestPause),
		working:  map[events.Key]bool{},
		failures: map[events.Key]*failure{},
	}
}

// due filters some unfinished packages down to those that have no worker, and are not backing off or given up.
func (s *schedule) due(unfinished []events.Key, now time.Time) []events.Key {
	return slices.DeleteFunc(unfinished, func(key events.Key) bool {
		if f := s.failures[key]; f != nil {
			return f.retryAt.IsZero() || now.Before(f.retryAt)
		}
		return s.working[key]
	})
}

// review forgets the failures of a package that is finished, or that another process has appended to since.
func (s *schedule) review(key events.Key, unfinished bool, head events.Head) {
	movedOn := head != s.failures[key].head && !s.working[key]
	if !unfinished || movedOn {
		s.forget(key)
	}
}

func (s *schedule) forget(key events.Key) {
	delete(s.failures, key)
	s.backoff.Forget(key)
}

func (s *schedule) started(key events.Key) {
	s.working[key] = true
	if f := s.failures[key]; f != nil {
		f.retryAt = time.Time{}
	}
}

func (s *schedule) succeeded(key events.Key) {
	delete(s.working, key)
	s.forget(key)
}

// failed records a worker's error. It reports whether there will be a retry, and whether the last error was another.
func (s *schedule) failed(key events.Key, err error, head events.Head, now time.Time) (retried, newCause bool) {
	delete(s.working, key)
	f := s.failures[key]
	if f == nil {
		f = &failure{since: now}
		s.failures[key] = f
	}
	newCause = f.cause != err.Error()
	f.cause = err.Error()
	f.head = head

	outage := errors.Is(err, operation.ErrTemporary) && now.Sub(f.since) < outageLimit
	switch {
	case outage && s.backoff.NumRequeues(key) > 0:
		f.retryAt = now.Add(outagePause)
	case outage, s.policy == KeepTrying:
		f.retryAt = now.Add(s.backoff.When(key))
	}
	return !f.retryAt.IsZero(), newCause
}

// nextRetry returns the time of the earliest retry, if any is planned.
func (s *schedule) nextRetry() (next time.Time, ok bool) {
	for _, f := range s.failures {
		if !f.retryAt.IsZero() && (!ok || f.retryAt.Before(next)) {
			next, ok = f.retryAt, true
		}
	}
	return next, ok
}

func (s *schedule) idle() bool {
	_, retrying := s.nextRetry()
	return len(s.working) == 0 && !retrying
}
