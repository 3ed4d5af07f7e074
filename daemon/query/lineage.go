package query

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

// lineage holds, for each revision on record, how it differs from the one that it replaced. A deploy that
// follows a failed one replaces the same revision as that did, so the revisions of a release form a tree.
type lineage map[events.Revision]*events.Changes

// ancestry returns a revision and those before it, as far as they are on record. The zero revision is a release's absence.
func (l lineage) ancestry(revision events.Revision) []events.Revision {
	line := []events.Revision{revision}
	for l[revision] != nil && len(line) <= len(l) {
		if before := l[revision].Before; before != nil {
			revision = before.Revision
		} else {
			revision = events.Revision{}
		}
		line = append(line, revision)
	}
	return line
}

// content returns what is known of a chart's revision, or nil if it has none.
func (l lineage) content(chart installedChart) *events.Content {
	if !chart.Revision.Exists() {
		return nil
	}
	if own := l[chart.Revision]; own != nil {
		return own.After
	}
	for _, successor := range l {
		if successor.Before != nil && successor.Before.Revision == chart.Revision {
			return successor.Before
		}
	}
	return &events.Content{Revision: chart.Revision, Chart: chart.Name, Version: chart.Version}
}

// compare sums up the changes on the way from one revision of a release to another.
func (l lineage) compare(from, to installedChart, keys digestKeys) diff.Release {
	out := diff.Release{Action: diff.Upgrade, Component: to.component, Release: to.Release, Before: l.content(from), After: l.content(to)}
	switch {
	case from.Revision == to.Revision:
		out.Action, out.Why = diff.Leave, "both have the same revision"
		return out
	case out.Before == nil:
		out.Action = diff.Install
	case out.After == nil:
		out.Action = diff.Remove
	}

	up, down := l.ancestry(from.Revision), l.ancestry(to.Revision)
	meet := slices.IndexFunc(up, func(r events.Revision) bool { return slices.Contains(down, r) })
	if meet < 0 {
		out.Unknown = fmt.Sprintf("there is no detail: revision %d was made before decklog recorded changes, by another tool, or by a home whose events are not here",
			max(up[len(up)-1].Number, down[len(down)-1].Number))
		return out
	}
	var total netChanges
	for _, revision := range up[:meet] {
		total.add(l[revision], keys.of(l[revision]), func(d events.Digests) events.Digests { return events.Digests{Before: d.After, After: d.Before} })
	}
	for _, revision := range slices.Backward(down[:slices.Index(down, up[meet])]) {
		total.add(l[revision], keys.of(l[revision]), func(d events.Digests) events.Digests { return d })
	}
	if undecided := total.describe(&out); len(undecided) > 0 {
		out.Unknown, out.Undecided = describeUndecided(undecided), true
	}
	leaveIfSame(&out)
	return out
}

// leaveIfSame marks an upgrade as none if nothing is found to differ, and nothing may.
func leaveIfSame(r *diff.Release) {
	differs := len(r.Objects)+len(r.Values)+len(r.ChangedHooks) > 0 || r.Unknown != ""
	if r.Action == diff.Upgrade && !differs && sameChart(*r.Before, *r.After) {
		r.Action, r.Why = diff.Leave, "their revisions have the same objects and values"
	}
}

func sameChart(a, b events.Content) bool {
	return a.Chart == b.Chart && a.Version == b.Version && a.AppVersion == b.AppVersion && slices.Equal(a.Images, b.Images)
}

// net holds the first and the last digest of each of some things, in the order in which they first changed.
type net[K comparable] struct {
	order []K
	ends  map[K]ends
}

// ends is a thing's digests before its first change and after its last, and the keys that they have.
type ends struct {
	events.Digests
	beforeKey, afterKey string
	// rekeyed is set if two changes that should share a key disagree on the value between them.
	rekeyed bool
}

// comparable reports whether the digests differ only if the thing does.
func (e ends) comparable() bool {
	return e.Before == "" || e.After == "" || e.beforeKey == e.afterKey && !e.rekeyed
}

func (n *net[K]) add(thing K, d events.Digests, digestKey string) {
	e, known := n.ends[thing]
	if known {
		e.rekeyed = e.rekeyed || e.afterKey == digestKey && e.After != d.Before
	} else {
		n.order = append(n.order, thing)
		e.Before, e.beforeKey = d.Before, digestKey
	}
	e.After, e.afterKey = d.After, digestKey
	if n.ends == nil {
		n.ends = map[K]ends{}
	}
	n.ends[thing] = e
}

// changed returns the things that are not known to have come back to what they were.
func (n *net[K]) changed() []K {
	return slices.DeleteFunc(slices.Clone(n.order), func(thing K) bool { return n.ends[thing].Before == n.ends[thing].After })
}

func (n *net[K]) action(thing K) diff.Action {
	return diff.ActionOf(n.ends[thing].Before != "", n.ends[thing].After != "")
}

// netChanges is the sum of several changes to a release.
type netChanges struct {
	objects net[events.Object]
	values  net[string]
	fields  map[events.Object]*objectFields
}

type objectFields struct {
	net[string]
	// partial is set if some fields are not on record.
	partial bool
}

func (n *netChanges) add(changes *events.Changes, digestKey string, direct func(events.Digests) events.Digests) {
	if n.fields == nil {
		n.fields = map[events.Object]*objectFields{}
	}
	for _, value := range changes.Values {
		n.values.add(value.Path, direct(value.Digests), digestKey)
	}
	for _, o := range changes.Objects {
		n.objects.add(o.Object, direct(o.Digests), digestKey)
		if n.fields[o.Object] == nil {
			n.fields[o.Object] = &objectFields{}
		}
		fields := n.fields[o.Object]
		fields.partial = fields.partial || o.Omitted > 0 || o.Before == "" || o.After == ""
		for _, field := range o.Fields {
			fields.add(field.Path, direct(field.Digests), digestKey)
		}
	}
}

// describe fills in what is certain to differ, and returns the names of what may.
func (n *netChanges) describe(into *diff.Release) (undecided []string) {
	into.Values, undecided = describeFields(n.values, "value")
	for _, o := range n.objects.changed() {
		described := diff.Object{Action: n.objects.action(o), Object: o}
		if described.Action != diff.Change {
			into.Objects = append(into.Objects, described)
			continue
		}
		certain, partial := n.objects.ends[o].comparable(), n.fields[o].partial
		if partial && !certain {
			undecided = append(undecided, o.String())
			continue
		}
		var open []string
		described.Fields, open = describeFields(n.fields[o].net, o.String())
		undecided = append(undecided, open...)
		if partial {
			described.Why = "not all of its changed fields are on record"
		}
		if certain || len(described.Fields) > 0 {
			into.Objects = append(into.Objects, described)
		}
	}
	return undecided
}

// describeFields returns the fields of something that are certain to differ, and the names of those that may.
func describeFields(paths net[string], of string) (fields []diff.Field, undecided []string) {
	for _, path := range paths.changed() {
		if paths.ends[path].comparable() {
			fields = append(fields, diff.Field{Action: paths.action(path), Path: path})
		} else {
			undecided = append(undecided, of+" "+path)
		}
	}
	return fields, undecided
}
