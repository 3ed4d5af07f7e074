package report

import (
	"encoding/json"
	"reflect"
	"slices"
	"unicode/utf8"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// fieldsPerObject bounds the changed fields on record, of which a CRD can have thousands.
const fieldsPerObject = 200

// Recorded says for the ledger how a new revision differs from the one that it replaces. h is the history without it.
func (r Reporter) Recorded(h *history.History, next *render.Rendered, key home.DigestKey) events.Changes {
	base := baseOf(h, next.Revision.Is(release.StatusPendingRollback))
	changes := events.Changes{After: r.Summary(next.Revision)}
	changes.After.Provenance = next.Provenance
	changes.Before = r.Summary(base, changes.After.Images...)
	digests := func(name string, before, after any) (d events.Digests) {
		if before != nil {
			d.Before = key.Short(name, before)
		}
		if after != nil {
			d.After = key.Short(name, after)
		}
		return d
	}
	describe := func(prefix string, d compare.Difference) events.FieldChange {
		return events.FieldChange{Path: r.Masker.Path(d.Path), Digests: digests(prefix+d.Path.String(), d.Before, d.After)}
	}

	for _, pair := range r.changedObjects(base, next.Revision) {
		changed := events.ObjectChange{Object: pair.Object, Digests: digests(pair.String(), object.FieldsOf(pair.before), object.FieldsOf(pair.after))}
		if pair.before != nil && pair.after != nil {
			leaves := compare.Leaves(compare.Objects(pair.before, pair.after))
			changed.Omitted = max(len(leaves)-fieldsPerObject, 0)
			for _, leaf := range leaves[:len(leaves)-changed.Omitted] {
				changed.Fields = append(changed.Fields, describe(pair.String(), leaf))
			}
		}
		changes.Objects = append(changes.Objects, changed)
	}
	compareValues(base, next.Revision, func(d compare.Difference) { changes.Values = append(changes.Values, describe(h.Name.String(), d)) })
	return changes
}

// Revisions fills in how two stored revisions differ. Either may be nil, for a release that was not installed.
func (r Reporter) Revisions(into *diff.Release, from, to *history.Revision) {
	if from != nil && (into.Before == nil || into.Before.Images == nil) {
		into.Before = r.Summary(from)
	}
	if to != nil && (into.After == nil || into.After.Images == nil) {
		into.After = r.Summary(to)
	}
	r.Masker.BlindBefore, r.Masker.BlindAfter = r.mayLeak(from), r.mayLeak(to)
	into.Objects, into.Unknown = nil, ""
	into.Values = r.valueKeys(from, to)
	if from != nil && to != nil {
		into.ChangedHooks = r.changedHooks(from, to)
	}
	for _, pair := range r.changedObjects(from, to) {
		o := diff.Object{Action: diff.ActionOf(pair.before != nil, pair.after != nil), Object: pair.Object}
		if o.Action == diff.Change || o.Action == diff.Add && !object.IsCRD(o.Object) {
			o.Fields = r.Masker.Fields(pair.before, pair.after, compare.Objects(pair.before, pair.after))
		}
		into.Objects = append(into.Objects, o)
	}
}

// objectPair is an object as two revisions have it. One that lacks it has nil.
type objectPair struct {
	events.Object
	before, after *unstructured.Unstructured
}

// changedObjects returns the objects in which two revisions differ, hooks aside. Either may be nil.
func (r Reporter) changedObjects(before, after *history.Revision) []objectPair {
	var pairs []objectPair
	places := map[events.Object]int{}
	collect := func(revision *history.Revision, set func(*objectPair, *unstructured.Unstructured)) {
		for _, d := range revision.Objects().Documents() {
			o := object.NameIn(r.Namer, d.Unstructured, revision.Namespace)
			if _, known := places[o]; !known {
				places[o] = len(pairs)
				pairs = append(pairs, objectPair{Object: o})
			}
			set(&pairs[places[o]], d.Unstructured)
		}
	}
	collect(after, func(pair *objectPair, obj *unstructured.Unstructured) { pair.after = obj })
	collect(before, func(pair *objectPair, obj *unstructured.Unstructured) { pair.before = obj })
	return slices.DeleteFunc(pairs, func(pair objectPair) bool { return reflect.DeepEqual(pair.before, pair.after) })
}

// compareValues visits the differences in the values that two revisions were given. Either may be nil.
func compareValues(before, after *history.Revision, visit func(compare.Difference)) {
	var values [2]object.Fields
	for i, revision := range []*history.Revision{before, after} {
		if revision != nil {
			values[i] = asStored(revision.Config)
		}
	}
	compare.Values(values[0], values[1], visit)
}

// asStored returns values as they come back from JSON, which those of a stored revision have been through.
// Only the top-level ones that this may change take the trip.
func asStored(values object.Fields) object.Fields {
	stored, changing := make(object.Fields, len(values)), object.Fields{}
	for name, value := range values {
		if utf8.ValidString(name) && survivesJSON(value) {
			stored[name] = value
		} else {
			changing[name] = value
		}
	}
	text, _ := json.Marshal(changing) // the record that holds them is JSON
	_ = json.Unmarshal(text, &stored)
	return stored
}

// survivesJSON reports whether a value is sure to come back from JSON as it is.
func survivesJSON(value any) bool {
	switch value := value.(type) {
	case nil, bool, float64:
		return true
	case string:
		return utf8.ValidString(value)
	case []any:
		return value != nil && !slices.ContainsFunc(value, func(item any) bool { return !survivesJSON(item) })
	case object.Fields:
		for name, field := range value {
			if !utf8.ValidString(name) || !survivesJSON(field) {
				return false
			}
		}
		return value != nil
	}
	return false
}

func (r Reporter) valueKeys(before, after *history.Revision) (keys []diff.Field) {
	compareValues(before, after, func(d compare.Difference) {
		keys = append(keys, diff.Field{Action: diff.ActionOf(d.Before != nil, d.After != nil), Path: r.Masker.Path(d.Path)})
	})
	return keys
}
