package report

import (
	"slices"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// timeline gathers events into operations, and links those to each other.
type timeline struct {
	// entries has the operations in causal order.
	entries []*entry
	byID    map[string]*entry
	asides  []aside
	// versions maps the digest of a source to its version.
	versions map[string]string
	// latest has each package's last operation, under its cluster's identity.
	latest map[events.Key]*entry
}

// Add puts an event on the page. Any others of its operation may be missing.
func (t *timeline) Add(e events.Event) {
	if t.byID == nil {
		t.byID, t.versions = map[string]*entry{}, map[string]string{}
	}
	payload, _ := e.Payload() // a payload that does not decode shows in the verification
	switch p := payload.(type) {
	case events.DefinitionRecorded:
		t.versions[p.Definition.Digest] = p.Definition.Version
	case events.RescueRequested, events.RescueFinished:
		t.addAside(e, payload)
		return
	case events.InterruptionRecorded:
		if op := t.byID[p.Operation]; op != nil {
			op.Notes = append(op.Notes, note{e.Time, e.Actor.String() + ": " + phrase.Event(e)})
			return
		}
	}
	if e.Operation == "" {
		t.addAside(e, payload)
		return
	}
	op := t.byID[e.Operation]
	if op == nil {
		op = newEntry(e)
		t.byID[op.ID] = op
		t.entries = append(t.entries, op)
	}
	op.advance(e, payload)
}

// link tells each operation what its own events do not: how it counts, what it is called, and what followed from it.
func (t *timeline) link(outlines []*query.Outline, stats []query.Stats, clusters *projector.Directory) {
	for _, outline := range outlines {
		if op := t.byID[outline.ID]; op != nil {
			op.takeOutline(*outline)
		}
	}
	for _, op := range t.entries {
		op.Cluster = clusters.Name(op.key.Cluster)
		op.Version = t.versions[op.Started.Source]
		join(t.byID[op.Started.Settles], "Settled by", op, "Settles")
		if work := op.Started.Finishes; work != nil {
			join(t.byID[work.Operation], "Finished by", op, "Finishes")
		}
	}
	for _, s := range stats {
		for _, outage := range s.Outages {
			t.linkOutage(outage)
		}
	}
	t.latest = map[events.Key]*entry{}
	for _, op := range t.entries {
		key := op.key
		key.Cluster = clusters.Identity(key.Cluster)
		if previous := t.latest[key]; previous != nil && !op.linksTo(previous) {
			join(previous, "Next", op, "Previous")
		}
		t.latest[key] = op
	}
}

func (t *timeline) linkOutage(outage query.Outage) {
	if !outage.Recovered {
		return
	}
	for _, id := range outage.Failures {
		join(t.byID[id], "Mended by", t.byID[outage.EndedBy], "Mends")
	}
}

// join links two operations to each other, each under a label for the other. It does nothing unless both are on the page.
func join(earlier *entry, forward string, later *entry, back string) {
	if earlier != nil && later != nil && earlier != later {
		earlier.Links = append(earlier.Links, link{forward, later})
		later.Links = append(later.Links, link{back, earlier})
	}
}

func (op *entry) linksTo(other *entry) bool {
	return slices.ContainsFunc(op.Links, func(l link) bool { return l.To == other })
}
