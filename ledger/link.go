package ledger

import (
	"bytes"
	"encoding/json"

	"github.com/decklog/decklog/events"
)

// SigningReach is how many events other processes may append between the end of a process's work and its signature.
const SigningReach = 1000

// ClusterOf returns the cluster that an event belongs to, or "" for none. A restore belongs to that of
// the event before it. A signature belongs to that of the event which it signs, unless its signer was at
// work on another cluster, whose people it would give away. The function read returns an earlier event.
func ClusterOf(e events.Event, read func(seq uint64) (events.Event, error)) (string, error) {
	for e.Cluster == "" {
		about := subjectOf(e)
		if about == 0 || about >= e.Seq {
			return "", nil
		}
		subject, err := read(about)
		if err != nil {
			return "", err
		}
		if e.Type == events.TypeHeadSigned && e.Actor != subject.Actor {
			return clusterOfCountersigned(subject, e.Actor, read)
		}
		e = subject
	}
	return e.Cluster, nil
}

// subjectOf returns the number of the event that a signature or a restore is about, or 0.
func subjectOf(e events.Event) uint64 {
	switch payload, _ := e.Payload(); p := payload.(type) {
	case events.HeadSigned:
		return p.Mark.Head.Seq
	case events.LedgerRestored:
		return p.Parent.Head.Seq
	}
	return 0
}

// clusterOfCountersigned returns the cluster of a signature of somebody else's event.
func clusterOfCountersigned(signed events.Event, signer events.Actor, read func(uint64) (events.Event, error)) (string, error) {
	cluster, err := ClusterOf(signed, read)
	for seq := signed.Seq - 1; err == nil && seq > 0 && seq+SigningReach > signed.Seq; seq-- {
		var earlier events.Event
		if earlier, err = read(seq); earlier.Actor != signer || earlier.Cluster == "" {
			continue
		}
		if earlier.Cluster != cluster {
			return "", nil
		}
		break
	}
	return cluster, err
}

// linker gives the events of one append their links.
type linker struct {
	view *View
	// newest has the last event of each cluster among those that are not stored yet.
	newest map[string]events.Head
}

// link returns a draft with its link, and its cluster. Damage to earlier events is for verifying to
// report, and must not keep new ones from being recorded, so an event that cannot be read is of no cluster.
func (l linker) link(draft events.Event, head events.Head) (events.Event, string) {
	draft.Seq = head.Seq + 1
	cluster, _ := ClusterOf(draft, l.view.Event)
	earlier, found := l.newest[cluster]
	if !found && cluster != "" {
		earlier = l.view.lastOf(cluster)
	}
	draft.Link = events.LinkTo(earlier, head)
	return draft, cluster
}

// lastOf returns the last stored event of a cluster, or zero. That is the newest of all, unless the
// ledger has just turned to another cluster. It does not decode the events that it passes over.
func (v *View) lastOf(cluster string) events.Head {
	quoted, _ := json.Marshal(cluster) // a string always encodes
	c := v.events().Cursor()
	for key, stored := c.Last(); key != nil; key, stored = c.Prev() {
		_, value, _ := bytes.Cut(stored, []byte(`,"cluster":`))
		if bytes.HasPrefix(value, quoted) || bytes.HasPrefix(value, []byte(`""`)) && v.belongsTo(cluster, seqOf(key)) {
			return events.Head{Seq: seqOf(key), Hash: events.Hash(stored)}
		}
	}
	return events.Head{}
}

func (v *View) belongsTo(cluster string, seq uint64) bool {
	e, err := v.Event(seq)
	if err != nil {
		return false
	}
	own, _ := ClusterOf(e, v.Event)
	return own == cluster
}
