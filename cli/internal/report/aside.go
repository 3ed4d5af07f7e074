package report

import (
	"slices"
	"time"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// The groups into which events outside operations are folded, in the order in which they are shown.
const (
	upkeep    = "Drift, rescues and restores"
	observing = "What was observed in clusters"
	signing   = "Signing"
)

// aside is an event that belongs to no operation.
type aside struct {
	Time                   time.Time
	Package, Cluster, Text string
	group                  string
}

type asideGroup struct {
	Title string
	// Events has the newest first.
	Events []aside
}

func (t *timeline) addAside(e events.Event, payload events.Payload) {
	if e.Type == events.TypeWithheld {
		return // it stands for another cluster's events
	}
	group, text := upkeep, e.Actor.String()+": "+phrase.Event(e)
	switch p := payload.(type) {
	case events.DefinitionRecorded:
		return
	case events.ProjectionAbandoned:
		if e.Local() {
			return
		}
	case events.SecretProjected:
		if !p.Restored {
			return
		}
	case events.HeadSigned:
		group, text = signing, text+", in ledger "+e.Ledger
	case events.RevisionObserved, events.RecordAdopted, events.GenerationsAdopted, events.RemovalObserved:
		group = observing
	case events.RescueRequested:
		text = phrase.Event(e) // it names the actor
	}
	t.asides = append(t.asides, aside{e.Time, phrase.Key(e.Key), e.Cluster, text, group})
}

func (p *Page) asideGroups() (groups []asideGroup) {
	for _, title := range []string{upkeep, observing, signing} {
		group := asideGroup{Title: title}
		for _, a := range slices.Backward(p.asides) {
			if a.group != title {
				continue
			}
			if a.Cluster != "" {
				a.Cluster = p.Clusters.Name(a.Cluster)
			}
			group.Events = append(group.Events, a)
		}
		if len(group.Events) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}
