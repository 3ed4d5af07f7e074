package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/timescale"
)

// retryPeriod is the longest that the kubelet takes between two passes over a pod that it could not start.
var retryPeriod = timescale.Of(15 * time.Second)

const (
	// longestBackOff is the kubelet's longest pause before it pulls an image or starts a container again.
	longestBackOff = 5 * time.Minute
	// recoveryTime is how long a container must stay ready before its crashes are forgotten.
	recoveryTime = time.Minute
)

// symptomHistory remembers which of an object's symptoms have been reported, and how long each has lasted.
type symptomHistory struct {
	episodes map[episodeKey]*episode
	// reported holds one symptom for each key that has been reported and not cleared.
	reported []Symptom
	// last holds one of each key, from the last time that there were any.
	last []Symptom
}

type episodeKey struct {
	symptomKey
	about types.UID
}

// episode is the course of one symptom in one pod or claim.
type episode struct {
	began time.Time
	// attempt is the symptom's last, and failed the earliest that it may have been made.
	attempt string
	failed  time.Time
	// ended is when the symptom was first missing, or zero while it lasts.
	ended time.Time
}

// symptomUpdate lists what to report after the symptoms have been read again.
type symptomUpdate struct {
	found, cleared []Symptom
	// failure ends the wait. If it is nil, due is when time alone could end it, or zero.
	failure error
	due     time.Time
}

// advance replaces the known symptoms by the current ones, and returns the difference.
func (h *symptomHistory) advance(symptoms []Symptom, grace time.Duration, now time.Time) symptomUpdate {
	u := h.report(distinct(symptoms))
	h.follow(symptoms, now)
	for _, s := range symptoms {
		if grace == 0 || s.severity == transient {
			continue
		}
		if deadline := h.episodes[s.episodeKey()].deadline(s, grace); now.Before(deadline) {
			u.due = earlier(u.due, deadline)
			continue
		}
		text := s.String() + causes(slices.DeleteFunc(distinct(symptoms), s.isLike))
		if s.severity == fatalAfterGrace {
			text = fmt.Sprintf("not cured within the grace of %s: %s", grace, text)
		}
		u.failure, u.due = errors.New(text), time.Time{}
		break
	}
	return u
}

// report takes one symptom of each key.
func (h *symptomHistory) report(symptoms []Symptom) (u symptomUpdate) {
	h.reported = slices.DeleteFunc(h.reported, func(old Symptom) bool {
		gone := !slices.ContainsFunc(symptoms, old.isLike)
		if gone {
			u.cleared = append(u.cleared, old)
		}
		return gone
	})
	for _, s := range symptoms {
		if !slices.ContainsFunc(h.reported, s.isLike) {
			h.reported = append(h.reported, s)
			u.found = append(u.found, s)
		}
	}
	if len(symptoms) > 0 {
		h.last = symptoms
	}
	return u
}

func (s Symptom) episodeKey() episodeKey { return episodeKey{s.key(), s.about} }

// follow brings the episodes up to date. That of a container that crashes outlasts its short runs.
func (h *symptomHistory) follow(symptoms []Symptom, now time.Time) {
	before := h.episodes
	maps.DeleteFunc(before, func(key episodeKey, e *episode) bool {
		return !e.ended.IsZero() && (key.category != crashing || now.Sub(e.ended) >= recoveryTime)
	})
	h.episodes = map[episodeKey]*episode{}
	for key, e := range before {
		e.ended = earlier(e.ended, now)
		h.episodes[key] = e
	}
	for _, s := range symptoms {
		e := h.episodes[s.episodeKey()]
		switch {
		case e == nil:
			e = &episode{began: now}
			h.episodes[s.episodeKey()] = e
		case s.attempt != "" && s.attempt != e.attempt:
			e.failed = now.Add(-s.lag)
		}
		e.attempt = s.attempt
		e.ended = time.Time{}
	}
}

// deadline returns when a symptom that is not transient ends the wait. The cause may have been fixed since
// Kubernetes last tried, so that takes a try that began after the grace, or the time in which there must have been one.
func (e *episode) deadline(s Symptom, grace time.Duration) time.Time {
	if s.Fatal(grace) {
		return e.began
	}
	if s.severity == fatal {
		grace = 0
	}
	graceEnds := e.began.Add(grace)
	switch {
	case !e.failed.Before(graceEnds):
		return graceEnds
	case !s.backsOff:
		return graceEnds.Add(retryPeriod)
	case s.inherited:
		return graceEnds.Add(2 * longestBackOff)
	}
	// No pause is much longer than all before it together, and a pull that succeeds may take as long again.
	return graceEnds.Add(2 * (min(grace, longestBackOff) + retryPeriod))
}
