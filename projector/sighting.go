package projector

import (
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// sighted is which objects of one package, or of one observed release, a ledger has read from a cluster. An API server gives
// each object a random UID, and a new one when a backup is restored. So two ledgers that saw one UID saw one cluster.
type sighted struct {
	Cluster string     `json:"cluster"`
	Seen    []sighting `json:"seen"`
}

// sighting is KIND:NAME:UID, where the last two are short digests, since a team's state has a list of these for each ledger.
type sighting string

// The kinds of object in a sighting.
const (
	packageSecret = "s"
	helmRecord    = "r"
)

func newSighting(kind, name, uid string) sighting {
	return sighting(kind + ":" + events.Hash([]byte(name))[:8] + ":" + events.Hash([]byte(uid))[:12])
}

// object returns the part that is the same for all objects that have had one name.
func (s sighting) object() string { return string(s[:max(strings.LastIndex(string(s), ":"), 0)]) }

func (s sighting) isHelmRecord() bool { return strings.HasPrefix(string(s), helmRecord) }

// maxSightings bounds what is kept of one package.
const maxSightings = 8

// add keeps the first sighting and the latest ones. It drops Helm's records before the package secret, which lasts longer.
func (s *sighted) add(seen sighting) (added bool) {
	if slices.Contains(s.Seen, seen) {
		return false
	}
	if len(s.Seen) == maxSightings {
		i := 1 + max(slices.IndexFunc(s.Seen[1:], sighting.isHelmRecord), 0)
		s.Seen = slices.Delete(s.Seen, i, i+1)
	}
	s.Seen = append(s.Seen, seen)
	return true
}

// sightingsIn returns what an event shows to have been read from the cluster itself.
func sightingsIn(key events.Key, payload events.Payload) (all []sighting) {
	add := func(kind, name, uid string) {
		if uid != "" {
			all = append(all, newSighting(kind, name, uid))
		}
	}
	addRecord := func(release events.Release, r events.Revision) {
		add(helmRecord, fmt.Sprint(release, " ", r.Number), r.UID)
	}
	switch payload := payload.(type) {
	case events.StepStarted:
		addRecord(payload.Release, payload.Found.Latest)
	case events.ReleaseStatusChanged:
		addRecord(payload.Release, payload.Revision)
	case events.RevisionObserved:
		if payload.Status != events.StatusDeleted {
			addRecord(payload.Release, payload.Revision)
		}
	case events.SecretProjected:
		add(packageSecret, key.StateNamespace+"/"+key.Slug(), payload.Instance)
	case events.RecordAdopted:
		add(packageSecret, key.StateNamespace+"/"+key.Slug(), payload.Instance)
		for _, chart := range (&Package{Record: payload.Record}).Charts() {
			// Adopting may copy the revision of a chart that succeeded from the secret's text, which a backup carries to other clusters.
			if chart.Status != events.StatusSucceeded || payload.Abandoned != "" {
				addRecord(chart.Release, chart.Revision)
			}
		}
	}
	return all
}

func (f *Fold) applyToSightings(e events.Event, payload events.Payload) (err error) {
	all := sightingsIn(e.Key, payload)
	if len(all) == 0 {
		return nil
	}
	name := sightings + path(e.Key)
	known := f.sightings[name]
	if known == nil {
		if known, err = decode[sighted](f.get(name)); err != nil {
			return err
		}
	}
	if f.sightings == nil {
		f.sightings = map[string]*sighted{}
	}
	known.Cluster = e.Cluster
	for _, seen := range all {
		if known.add(seen) {
			f.sightings[name] = known
		}
	}
	return nil
}
