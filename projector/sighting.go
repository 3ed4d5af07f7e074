package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// sighted is what a ledger has read from a cluster of one release or package secret. An API server gives each
// object a random UID, and a new one when a backup is restored. So two ledgers that saw one UID saw one cluster.
type sighted struct {
	Cluster string     `json:"cluster"`
	Object  string     `json:"object"`
	Seen    []sighting `json:"seen"`
}

// sighting is one incarnation of an object.
type sighting struct {
	// Revision is the number of a release's record, and zero for any other object.
	Revision int `json:"revision,omitempty"`
	// Digest depends on the UID.
	Digest string `json:"digest"`
}

// maxSightings bounds what is kept of one object: the first sighting, and the latest ones.
const maxSightings = 4

// sightingsIn returns what an event shows to have been read from the cluster itself, by the objects' names.
func sightingsIn(key events.Key, payload events.Payload) map[string]sighting {
	var all map[string]sighting
	add := func(object string, revision int, uid string) {
		if uid == "" {
			return
		} else if all == nil {
			all = map[string]sighting{}
		}
		all[object] = sighting{revision, events.Hash([]byte(uid))[:12]}
	}
	addRevision := func(release events.Release, r events.Revision) { add("release/"+release.String(), r.Number, r.UID) }
	switch payload := payload.(type) {
	case events.StepStarted:
		addRevision(payload.Release, payload.Found.Latest)
	case events.ReleaseStatusChanged:
		addRevision(payload.Release, payload.Revision)
	case events.RevisionObserved:
		if payload.Status != events.StatusDeleted {
			addRevision(payload.Release, payload.Revision)
		}
	case events.RecordAdopted:
		for _, chart := range (&Package{Record: payload.Record}).Charts() {
			// Adopting may copy the revision of a chart that succeeded from the secret's text, which a backup carries to other clusters.
			if chart.Status != events.StatusSucceeded || payload.Abandoned != "" {
				addRevision(chart.Release, chart.Revision)
			}
		}
	}
	return all
}

func (f *Fold) applyToSightings(e events.Event, payload events.Payload) (err error) {
	for object, seen := range sightingsIn(e.Key, payload) {
		name := sightings + e.Cluster + "/" + object
		known := f.sightings[name]
		if known == nil {
			if known, err = decode[sighted](f.get(name)); err != nil {
				return err
			}
		}
		if slices.Contains(known.Seen, seen) {
			continue
		}
		if len(known.Seen) == maxSightings {
			known.Seen = slices.Delete(known.Seen, 1, 2)
		}
		if f.sightings == nil {
			f.sightings = map[string]*sighted{}
		}
		f.sightings[name] = &sighted{e.Cluster, object, append(known.Seen, seen)}
	}
	return nil
}
