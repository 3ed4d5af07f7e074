package notify

import (
	"slices"
	"strconv"

	"github.com/decklog/decklog/daemon/webhook"
	"github.com/decklog/decklog/events"
)

func burstKey(life string) string { return keyOf("drift", life) }

func subjectKey(life string, d events.Drift) string {
	return keyOf(life, d.Release.String(), d.Subject())
}

// digestOf is the same for every home that finds one drift. A revision's way from pending to deployed does not change it.
// The time of an edit tells it from the same edit made again. Where Kubernetes gives none, the generation has to.
func digestOf(d events.Drift, generation int) string {
	parts := []string{string(d.Kind), d.Revision.UID, strconv.FormatBool(d.Status == "failed")}
	for _, edit := range d.Edits {
		parts = append(parts, edit.Path, edit.Manager, edit.Time.UTC().String())
	}
	if !slices.ContainsFunc(d.Edits, func(edit events.Edit) bool { return !edit.Time.IsZero() }) {
		parts = append(parts, strconv.Itoa(generation))
	}
	return keyOf(parts...)
}

// driftFound adds a drift to the burst of its package, unless it has been told.
func (s sighting) driftFound(d events.Drift) {
	p := s.state()
	subject, digest := subjectKey(p.life(), d), digestOf(d, p.Generation)
	known, _ := drifts.get(s.t, subject)
	burst, found := drafts.get(s.t, burstKey(p.life()))
	listed := slices.Index(burst.Drifting, subject)
	if known == digest && listed < 0 {
		return
	}
	drifts.put(s.t, subject, digest)
	if !found {
		burst = draft{news: s.newsOf(webhook.Drifted), Opened: s.now}
		burst.Outcome = ""
	}
	switch {
	case listed < 0:
		burst.Drifting = append(burst.Drifting, subject)
		burst.Message.Drift = append(burst.Message.Drift, d.String())
	case listed < len(burst.Message.Drift):
		burst.Message.Drift[listed] = d.String()
	}
	burst.Message = burst.Message.Clean()
	burst.Due = s.now.Add(min(driftQuiet, driftWait-s.now.Sub(burst.Opened)))
	drafts.put(s.t, burstKey(p.life()), burst)
}

// driftCleared makes the next drift of a subject news again.
func (s sighting) driftCleared(d events.Drift) {
	drifts.delete(s.t, subjectKey(s.state().life(), d))
}

// isRestored reports whether all the drift of a burst has cleared.
func (d draft) isRestored(t *txn) bool {
	return len(d.Drifting) > 0 && !slices.ContainsFunc(d.Drifting, func(subject string) bool {
		_, lasts := drifts.get(t, subject)
		return lasts
	})
}
