package audit

import (
	"iter"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

// explainGaps looks up the events that the export leaves out in a source, which
// it reads twice. An event that every possible filter would have kept must have been dropped, which is a fault.
func (x *excerptSet) explainGaps(source iter.Seq2[events.Event, error]) error {
	f := filter{values: map[attribute]map[string]bool{}}
	err := x.eachInRange(source, func(p *excerpt, e events.Event, origin events.Origin) {
		if p.find(e.Seq) != nil && e.Type != events.TypeWithheld {
			f.widen(e, origin)
		}
	})
	if err != nil {
		return err
	}
	found := map[*excerpt]uint64{}
	err = x.eachInRange(source, func(p *excerpt, e events.Event, origin events.Origin) {
		found[p] += min(e.Seq, p.end) - max(e.First(), p.first) + 1
		switch hidden := p.withheld.Hides(e.Seq); {
		case e.Type == events.TypeWithheld:
		case hidden && p.withheld.Shows(e.Cluster) && e.Link == "":
			p.fail("event %d is missing: it is passed off as withheld, but is of a cluster whose other events are shown", e.Seq)
		case !hidden && p.find(e.Seq) == nil && f.selects(e, origin):
			p.fail("event %d is missing: no filter would leave it out and keep the others", e.Seq)
		}
	})
	if err != nil {
		return err
	}
	for p, n := range found {
		p.explained = p.explained || n == p.end-p.first+1
	}
	return nil
}

// eachInRange visits a source's events from each excerpt's first to its end.
// Those before the first need no explanation, since --tail leaves out any.
func (x *excerptSet) eachInRange(source iter.Seq2[events.Event, error], visit func(*excerpt, events.Event, events.Origin)) error {
	origins := query.Origins{}
	for e, err := range source {
		if err != nil {
			return err
		}
		origin := origins.Of(e)
		if p := x.byLedger[e.Ledger]; p != nil && e.Seq >= p.first && e.First() <= p.end {
			visit(p, e, origin)
		}
	}
	return nil
}

// attribute is something that `history` can select events by.
type attribute int

const (
	byPackage attribute = iota
	byOperation
	byType
	byCluster
	byStateNamespace
	byOverride
)

// attributes returns those of an event that a filter would look at.
func attributes(e events.Event) map[attribute]string {
	all := map[attribute]string{}
	all[byPackage], all[byOperation], all[byType] = e.Package, e.Operation, string(e.Type)
	if e.Package != "" {
		all[byCluster], all[byOverride] = e.Cluster, e.Override
	}
	if e.StateNamespace != "" {
		all[byStateNamespace] = e.StateNamespace
	}
	return all
}

// filter is the narrowest filter of `history` that selects all the events passed to widen.
type filter struct {
	// values has, for each attribute, the values that those events have.
	values map[attribute]map[string]bool
	// actors has the names that the actors of all those events share.
	actors       []string
	since, until time.Time
}

func (f *filter) widen(e events.Event, origin events.Origin) {
	names := query.ActorNames(e, origin)
	if len(f.values) == 0 {
		f.actors = names
		f.since = e.Time
		f.until = e.Time
	}
	f.actors = slices.DeleteFunc(slices.Clone(f.actors), func(name string) bool { return !slices.Contains(names, name) })
	if e.Time.Before(f.since) {
		f.since = e.Time
	}
	if e.Time.After(f.until) {
		f.until = e.Time
	}
	for a, value := range attributes(e) {
		if f.values[a] == nil {
			f.values[a] = map[string]bool{}
		}
		f.values[a][value] = true
	}
}

func (f *filter) selects(e events.Event, origin events.Origin) bool {
	for a, value := range attributes(e) {
		// A flag takes one value, but one context can lead to several ids of a cluster.
		if filtered := len(f.values[a]) <= 1 || a == byCluster; filtered && !f.values[a][value] {
			return false
		}
	}
	names := query.ActorNames(e, origin)
	otherActor := slices.ContainsFunc(f.actors, func(name string) bool { return !slices.Contains(names, name) })
	return !otherActor && !e.Time.Before(f.since) && !e.Time.After(f.until)
}
