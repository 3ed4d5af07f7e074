package secret

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// A newer Zarf may write fields that decklog does not know. Each tells of the deploy that wrote it, so it stays until its part of
// the record is deployed again, which is when Zarf would write it anew. These fields may hold secrets, so they go from one
// package secret to the next, and never into an event. Those within the definition need no care here, as that is kept as text.

// keepUnknown returns a package's record with those unknown fields of the previous record that still apply.
func keepUnknown(record, previous []byte, p *projector.Package) []byte {
	if !hasUnknown(previous) {
		return record
	}
	next, old := parse[object](record), parse[object](previous)
	connect := map[string]object{}
	components := parse[[]object](next["deployedComponents"])
	for _, component := range components {
		keepOfComponent(component, find(parse[[]object](old["deployedComponents"]), component, "name"), p)
		for _, chart := range parse[[]object](component["installedCharts"]) {
			maps.Copy(connect, parse[map[string]object](chart["connectStrings"]))
		}
	}
	next.replace("deployedComponents", components)
	next.replace("connectStrings", connect)
	if next.agrees(old, "generation", "cliVersion") {
		inherit[zarfPackage](next, old)
		keepOfConnectStrings(next, old)
	}
	if kept, _ := json.Marshal(next); hasUnknown(kept) {
		return kept
	}
	return record
}

func keepOfComponent(next, old object, p *projector.Package) {
	redeployed := !next.agrees(old, "observedGeneration")
	if !redeployed {
		inherit[zarfComponent](next, old)
	}
	charts := parse[[]object](next["installedCharts"])
	for _, chart := range charts {
		// No deploy touches a release that the package has dropped.
		_, onRecord := p.Chart(events.Release{Namespace: parse[string](chart["namespace"]), Name: parse[string](chart["chartName"])})
		if redeployed && !onRecord.Dropped {
			continue
		}
		oldChart := find(parse[[]object](old["installedCharts"]), chart, "namespace", "chartName")
		inherit[zarfChart](chart, oldChart)
		keepOfConnectStrings(chart, oldChart)
	}
	next.replace("installedCharts", charts)
}

func keepOfConnectStrings(next, old object) {
	entries, oldEntries := parse[map[string]object](next["connectStrings"]), parse[map[string]object](old["connectStrings"])
	for name, entry := range entries {
		inherit[events.Connect](entry, oldEntries[name])
	}
	next.replace("connectStrings", entries)
}

// hasUnknown reports whether a record is readable, and has a field that decklog does not know.
func hasUnknown(record []byte) bool {
	strict := json.NewDecoder(bytes.NewReader(record))
	strict.DisallowUnknownFields()
	return strict.Decode(new(zarfPackage)) != nil && json.Unmarshal(record, new(zarfPackage)) == nil
}

// object is a JSON object. Reading a nil one gives no fields.
type object map[string]json.RawMessage

// parse decodes a part of a readable record. One that is absent is zero.
func parse[T any](text []byte) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}

// replace gives a new value to a field, if the object has that field.
func (o object) replace(name string, value any) {
	if o[name] != nil {
		o[name], _ = json.Marshal(value) // it was decoded from JSON
	}
}

// agrees reports whether two objects have the same text or number in each of some fields.
func (o object) agrees(other object, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !bytes.Equal(o[name], other[name]) })
}

// find returns the object of a list that agrees with another in some fields, or nil.
func find(list []object, like object, names ...string) object {
	if i := slices.IndexFunc(list, func(o object) bool { return o.agrees(like, names...) }); i >= 0 {
		return list[i]
	}
	return nil
}

// inherit gives an object those fields of an older one that the struct Known lacks.
func inherit[Known any](next, old object) {
	unknown := maps.Clone(old)
	for field := range reflect.TypeFor[Known]().Fields() {
		known, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		maps.DeleteFunc(unknown, func(name string, _ json.RawMessage) bool { return strings.EqualFold(name, known) })
	}
	maps.Copy(next, unknown)
}
