// Package pins digests what a diff has shown, so that a later deploy can be held to it. It is pure.
package pins

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Basis is what the diff of one release rests on. It holds secrets.
type Basis struct {
	Release events.Release
	Action  diff.Action
	// Revision is the release's newest.
	Revision events.Revision
	Values   spec.Values
	// Rendered holds the chart's objects and hooks, in order, unless only its turn will tell.
	Rendered []Rendered
	Known    bool
	// Live holds what the deploy would overwrite or delete of each object that exists.
	Live map[events.Object]compare.Fields
	// Created lists the objects that the deploy would create. It is nil if that is not known.
	Created []events.Object
}

// Pins are the keyed digests of all that a diff rests on.
type Pins struct {
	// Key tells which key that is.
	Key   string   `json:"key"`
	Flags []string `json:"flags"`
	// Source covers all that was loaded. Definition and Charts are parts of it that hold no values.
	Source     string            `json:"source"`
	Definition string            `json:"definition"`
	Charts     map[string]string `json:"charts"`
	Values     string            `json:"values"`
	Variables  map[string]string `json:"variables"`
	Releases   []releasePins     `json:"releases"`
}

type releasePins struct {
	Release  events.Release    `json:"release"`
	Action   diff.Action       `json:"action"`
	Revision events.Revision   `json:"revision,omitzero"`
	Values   string            `json:"values"`
	Known    bool              `json:"known"`
	Rendered []renderedPin     `json:"rendered,omitempty"`
	Live     map[string]string `json:"live,omitempty"`
	// Created holds the digests of the names in [Basis.Created].
	Created []string `json:"created,omitzero"`
}

// KeyID names a key without giving it away.
func KeyID(key home.DigestKey) string { return key.Short("key", nil) }

// Pin digests a package, the flags that shape its deploy, and the basis of each release's diff.
func Pin(key home.DigestKey, pkg *spec.Package, flags []string, bases []Basis) Pins {
	pins := Pins{
		Key: KeyID(key), Flags: flags, Source: key.Short("source", pkg.Definition.Digest), Values: key.Short("values", pkg.Scope.Values),
		Definition: key.Short("definition", events.Definition{Package: pkg.Definition.Package, Components: pkg.Definition.Components}),
		Charts:     map[string]string{}, Variables: map[string]string{},
	}
	for name, variable := range pkg.Scope.Variables {
		pins.Variables[name] = key.Short(name, variable)
	}
	for _, chart := range pkg.Selected() {
		files := slices.SortedFunc(slices.Values(chart.Files), func(a, b spec.File) int { return strings.Compare(a.Name, b.Name) })
		pins.Charts[chart.Release.String()] = key.Short("files", files)
	}
	for _, b := range bases {
		release := releasePins{
			Release: b.Release, Action: b.Action, Revision: b.Revision, Known: b.Known,
			Values: key.Short(b.Release.String(), b.Values), Live: map[string]string{},
		}
		for _, r := range b.Rendered {
			release.Rendered = append(release.Rendered, pinRendered(key, r))
		}
		for object, fields := range b.Live {
			release.Live[object.String()] = key.Short(object.String(), fields)
		}
		if b.Created != nil {
			release.Created = make([]string, len(b.Created))
			for i, object := range b.Created {
				release.Created[i] = digestOfName(key, object)
			}
		}
		pins.Releases = append(pins.Releases, release)
	}
	return pins
}

func digestOfName(key home.DigestKey, object events.Object) string {
	return key.Short("object", object.String())
}

// deleted names those of some objects to be created that existed for the plan.
func (r releasePins) deleted(key home.DigestKey, created []events.Object) (names []string) {
	planned := sets.New(r.Created...)
	for _, object := range created {
		if r.Created != nil && !planned.Has(digestOfName(key, object)) {
			names = append(names, object.String())
		}
	}
	return names
}

// differing returns the keys whose values differ, or that only one map has.
func differing[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		left, _ := json.Marshal(a[key])
		right, _ := json.Marshal(b[key])
		return string(left) == string(right)
	})
}

func (p Pins) release(name events.Release) releasePins {
	if i := slices.IndexFunc(p.Releases, func(r releasePins) bool { return r.Release == name }); i >= 0 {
		return p.Releases[i]
	}
	return releasePins{Release: name, Action: diff.Leave}
}

// Moved says what is no longer as it was pinned. It names causes, and leaves out what follows from them.
func (p Pins) Moved(key home.DigestKey, pkg *spec.Package, flags []string, bases []Basis) []string {
	now := Pin(key, pkg, flags, bases)
	if !slices.Equal(p.Flags, now.Flags) {
		return []string{fmt.Sprintf("the flags: the plan has %s, and this deploy has %s", spell(p.Flags), spell(now.Flags))}
	}
	moved := p.movedInputs(now)
	sameInputs := len(moved) == 0
	for _, was := range p.Releases {
		if sameInputs && was.Action != now.release(was.Release).Action && now.release(was.Release).Values == "" {
			moved = append(moved, fmt.Sprintf("release %s: the plan was to %s it, and it is no longer on record", was.Release, was.Action))
		}
	}
	for _, b := range bases {
		was, is := p.release(b.Release), now.release(b.Release)
		rendersOtherwise := p.CheckRender(key, b.Release, b.objects())
		deleted, objects := was.deleted(key, b.Created), differing(was.Live, is.Live)
		switch {
		case was.Revision != is.Revision:
			moved = append(moved, fmt.Sprintf("release %s: it was %s, and is %s", b.Release, at(was.Revision, is.Revision), at(is.Revision, was.Revision)))
		case !sameInputs:
		case rendersOtherwise != nil:
			moved = append(moved, rendersOtherwise.Error())
		case len(deleted) > 0:
			moved = append(moved, "the objects in the cluster: "+firstFew(deleted)+" (deleted)")
		case len(objects) > 0:
			moved = append(moved, "the objects in the cluster: "+firstFew(objects))
		case was.Action != is.Action:
			moved = append(moved, fmt.Sprintf("release %s: the plan was to %s it, and a deploy would now %s it", b.Release, was.Action, is.Action))
		}
	}
	return moved
}

func (p Pins) movedInputs(now Pins) (moved []string) {
	if p.Definition != now.Definition {
		moved = append(moved, "the source: the package's definition")
	}
	if charts := differing(p.Charts, now.Charts); len(charts) > 0 {
		moved = append(moved, "the source: the chart of "+firstFew(charts))
	}
	if names := differing(p.Variables, now.Variables); len(names) > 0 {
		moved = append(moved, "the values: the variable "+firstFew(names))
	}
	if p.Values != now.Values {
		moved = append(moved, "the values: those of the package")
	}
	for _, is := range now.Releases {
		if was := p.release(is.Release); was.Values != "" && was.Values != is.Values {
			moved = append(moved, "the values: those of release "+is.Release.String())
		}
	}
	if len(moved) == 0 && p.Source != now.Source {
		moved = append(moved, "the source: one of its files")
	}
	return moved
}

func (b Basis) objects() (all []*unstructured.Unstructured) {
	for _, r := range b.Rendered {
		all = append(all, r.Unstructured)
	}
	return all
}

// CheckRender returns an error unless a release's chart has rendered what it did for the plan.
func (p Pins) CheckRender(key home.DigestKey, name events.Release, objects []*unstructured.Unstructured) error {
	pinned := p.release(name)
	if !pinned.Known {
		return nil
	}
	if len(objects) != len(pinned.Rendered) {
		return fmt.Errorf("release %s: its chart renders %d objects, and rendered %d for the plan", name, len(objects), len(pinned.Rendered))
	}
	var other []string
	for i, obj := range objects {
		if pin := pinned.Rendered[i]; pin.digestOf(key, obj) != pin.Digest {
			other = append(other, obj.GetKind()+" "+obj.GetName())
		}
	}
	if len(other) > 0 {
		return fmt.Errorf("release %s: its chart renders %s otherwise than for the plan", name, firstFew(other))
	}
	return nil
}

func spell(flags []string) string { return cmp.Or(strings.Join(flags, " "), "none") }

// at says where a release stands, so that it can be told from another time.
func at(revision, other events.Revision) string {
	switch {
	case !revision.Exists():
		return "not installed"
	case revision.Number == other.Number:
		return fmt.Sprintf("at revision %d (%.8s)", revision.Number, revision.UID)
	}
	return fmt.Sprintf("at revision %d", revision.Number)
}

func firstFew(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
