// Package merge works out what a write should do to a live object, so that it ends as a fresh install would give it, plus
// what others own. A deploy, a diff and the search for drift all go by its [Plan], and so agree on which fields are the
// chart's, which are left to others, and which are in conflict. It is pure.
package merge

import (
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// Fields is an object of any kind, or a part of one.
type Fields = map[string]any

// Applied is what a series of writes may have given an object, oldest first. Only the first is sure to have
// landed. Helm compares a new revision with one of them, and so loses whatever only a failed one made.
type Applied []*unstructured.Unstructured

// Union returns the object with every field that it may have been given, or nil if there was no write.
func (a Applied) Union() *unstructured.Unstructured {
	if len(a) == 0 {
		return nil
	}
	union := a[0]
	for _, newer := range a[1:] {
		union = overlay(union, newer)
	}
	return union
}

// Undo says who has asked for the return to an earlier revision. In any undo, a key of a Secret that somebody else has set stays as it is.
type Undo int

const (
	// NoUndo is for any other write.
	NoUndo Undo = iota
	// ByUser is for a rollback.
	ByUser
	// AfterFailure is for a failure policy. It returns to what the deploy found, so an edit is still one if the deploy agreed with it.
	AfterFailure
)

// Request is a write to an object that exists.
type Request struct {
	Live, Want *unstructured.Unstructured
	// Applied is empty for an object that is being adopted.
	Applied    Applied
	ServerSide bool
	// Restore also removes what people have added, as a repair does.
	Restore bool
	// Undo is set if the write returns to an earlier revision, and is not meant to overwrite anybody.
	Undo Undo
	// Scaling, if set, says whether an autoscaler decides the replicas. It is asked only if the write would change them.
	Scaling func() Scaling
	// KeepsKey, if set, says which keys of a Secret stay although Want lacks them.
	KeepsKey func(key string) bool
}

// Plan is what a write does. It is not safe for concurrent use.
type Plan struct {
	// Want is what to send: the chart's object, with the live value of each field that is left as it is.
	Want *unstructured.Unstructured
	// Droppable holds the fields that earlier writes gave the object and that go unless Want has them. It is nil if there were none.
	Droppable *unstructured.Unstructured
	// Predicted is the object as the write would leave it, as far as that can be told without the server's defaults and webhooks.
	Predicted *unstructured.Unstructured
	// Changes is set if that is not the live object.
	Changes bool
	// Keeps is set if a field is left as it is although the chart says otherwise.
	Keeps bool
	// Notes say what the write does that the chart would not lead the user to expect.
	Notes []string
	// KeptKeys are the keys of a Secret that stay although the chart lacks them.
	KeptKeys []string
	// NeedsPatch is set if a field has to go that server-side apply would leave.
	NeedsPatch bool

	// request has the chart's objects in their clean form.
	request Request
	editors Editors
	index   compare.Index
	// removals are taken out of the live object before the merge, since neither way of merging would remove them.
	removals []compare.Difference
	// displacedBy holds, by the path of a removal, the change that it makes room for.
	displacedBy map[string]compare.Path
	// These are worked out at most once, and only if a decision needs them.
	extras      func() []compare.Difference
	restored    func() []*unstructured.Unstructured
	scaling     func() Scaling
	textEditors func() Editors
}

// New works out a write.
func New(r Request) *Plan {
	r.Want = Clean(r.Want)
	editors := EditorsOf(r.Live)
	r.Applied = slices.Clone(r.Applied)
	for i, version := range r.Applied {
		r.Applied[i] = r.converted(Clean(version), editors)
	}
	p := &Plan{Want: r.Want, Droppable: r.Applied.Union(), request: r, editors: editors, displacedBy: map[string]compare.Path{}}
	p.extras = sync.OnceValue(p.findExtras)
	p.restored = sync.OnceValue(p.restoreEach)
	p.scaling = sync.OnceValue(p.findScaling)
	p.textEditors = sync.OnceValue(p.findTextEditors)

	keptKeys, staleKeys := p.weighKeys()
	changes := p.predict()
	if kept := slices.Concat(p.keptValues(changes), p.keptReplicas(), p.keptAdditions(), keptKeys); len(kept) > 0 {
		p.Keeps = true
		p.Want = patched(p.Want, kept)
		changes = p.predict()
	}
	p.noteHeadless(changes)
	staying := p.weighDropped(changes)
	if len(staying) > 0 {
		p.Droppable = patched(p.Droppable, staying)
	}
	p.removals = slices.Concat(p.displaced(changes), staleKeys, p.peoplesAdditions())
	defaults := p.staleDefaults(changes)
	if lost := p.lostAdditions(); len(staying)+len(p.removals)+len(lost) > 0 {
		p.Predicted = patched(compare.Predict(patched(r.Live, p.removals), p.Droppable, p.Want), lost)
		changes = compare.Objects(r.Live, p.Predicted)
	}
	p.removals = append(p.removals, defaults...) // what the server puts in their place cannot be predicted
	p.NeedsPatch = p.NeedsPatch || len(p.removals) > 0
	p.Changes = len(changes) > 0
	return p
}

// Editors returns those of the live object.
func (p *Plan) Editors() Editors { return p.editors }

// predict sets Predicted, and returns how it differs from the live object.
func (p *Plan) predict() []compare.Difference {
	p.Predicted = compare.Predict(p.request.Live, p.Droppable, p.Want)
	return compare.Objects(p.request.Live, p.Predicted)
}

// findExtras returns the parts of the live object that the chart neither has nor had.
func (p *Plan) findExtras() []compare.Difference {
	return p.neverApplied(compare.Objects(p.request.Live, p.request.Want))
}

// neverApplied returns the parts, of those that some differences remove, that the write may not take for the chart's.
func (p *Plan) neverApplied(differences []compare.Difference) (extras []compare.Difference) {
	for _, d := range differences {
		switch {
		case d.After != nil:
		case p.has(p.Droppable, d.Path):
			extras = append(extras, p.neverApplied(p.partsOf(d))...)
		default:
			extras = append(extras, d)
		}
	}
	return extras
}

// partsOf splits a part that is removed. An item of a list is not split, as it goes with all that is in it.
func (p *Plan) partsOf(d compare.Difference) []compare.Difference {
	if d.Path.Last().InList {
		return nil
	}
	return d.Split(p.request.Live)
}

// restoreEach returns the live object as it would be with the fields of each earlier write.
func (p *Plan) restoreEach() (all []*unstructured.Unstructured) {
	for _, version := range p.request.Applied {
		all = append(all, compare.Predict(p.request.Live, nil, version))
	}
	return all
}

// isAsApplied reports whether a live field has a value that an earlier write gave it, however that was spelt.
func (p *Plan) isAsApplied(path compare.Path) bool {
	for i, restored := range p.restored() {
		if p.has(p.request.Applied[i], path) && compare.Equal(p.at(restored, path), p.at(p.request.Live, path)) {
			return true
		}
	}
	return false
}

// isEdited reports whether somebody other than a chart has given a field its live value.
func (p *Plan) isEdited(path compare.Path) bool {
	return p.editors.Last(path).Manager != "" && !p.isAsApplied(path)
}

// isUnchanged reports whether the chart says of a field what it said before.
func (p *Plan) isUnchanged(path compare.Path) bool {
	wanted := p.at(p.request.Want, path)
	return len(p.request.Applied) > 0 && !slices.ContainsFunc(p.request.Applied, func(version *unstructured.Unstructured) bool {
		applied := p.at(version, path)
		bothBlank := isBlank(applied) && isBlank(wanted)
		return !bothBlank && !reflect.DeepEqual(applied, wanted)
	})
}

func isBlank(value any) bool { return value == "" || compare.IsEmpty(value) }

// at returns the value at a path in an object, or nil.
func (p *Plan) at(obj *unstructured.Unstructured, path compare.Path) any {
	if obj == nil {
		return nil
	}
	value, _ := p.index.At(obj.Object, path)
	return value
}

func (p *Plan) has(obj *unstructured.Unstructured, path compare.Path) bool {
	return p.at(obj, path) != nil
}

// asLive returns the difference that gives a field its live value.
func (p *Plan) asLive(path compare.Path) compare.Difference {
	return compare.Difference{Path: path, After: p.at(p.request.Live, path)}
}

// is reports whether the object is of a built-in kind with one of some names.
func (p *Plan) is(kinds ...string) bool {
	return slices.Contains(kinds, p.Want.GetKind()) && p.isBuiltIn()
}

func (p *Plan) isBuiltIn() bool { return scheme.Scheme.Recognizes(p.Want.GroupVersionKind()) }

func patched(obj *unstructured.Unstructured, all []compare.Difference) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: compare.Patch(obj.Object, all)}
}
