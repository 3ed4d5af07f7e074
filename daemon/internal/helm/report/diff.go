package report

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// Diff describes a change of the release that has some history. Its writes must have been tried.
// restored is the revision that a rollback returns to, or nil.
func (r Reporter) Diff(c *change.Change, h *history.History, task change.Task, restored *history.Revision) diff.Release {
	out := diff.Release{Release: h.Name}
	if c.Next == nil {
		out.Action = diff.Prune
		if c.Hooks != nil {
			out.Before = r.Summary(h.Latest())
		}
	} else {
		base, after := baseOf(h, restored != nil), cmp.Or(restored, c.Next.Revision)
		out.Action, out.After = diff.Install, r.Summary(after)
		out.After.Provenance = c.Next.Provenance
		if base != nil || restored != nil {
			out.Action, out.Before = diff.Upgrade, r.Summary(base, out.After.Images...)
			out.Values = r.valueKeys(base, after)
		}
		r.Masker.BlindBefore, r.Masker.BlindAfter = base != nil && r.mayLeak(base, h.Latest()), r.mayLeak(after)
		if restored == nil {
			out.Why = c.Why
		}
		if restored == nil && base != nil && !c.IsEmpty() {
			out.ChangedHooks = r.changedHooks(base, after)
		}
	}
	if c.IsEmpty() {
		out.Action, out.Why, out.After = diff.Leave, "it is unchanged", out.Before
	}

	hazards := listHazards(c.Hazards, task, r.Masker.Redactor)
	if !c.IsEmpty() {
		for _, w := range slices.Concat(c.CRDs, c.Writes, c.Unserved) {
			if o := r.write(w, task, hazards.take(w.Object)); w.Action != change.Leave || len(o.Warnings) > 0 {
				out.Objects = append(out.Objects, o)
			}
		}
	}
	out.Objects = append(out.Objects, leftovers(c, hazards)...)
	if !c.IsEmpty() {
		for _, due := range c.Hooks.Due() {
			described := diff.Hook{Event: due.Event, Object: due.Object, Warnings: hazards.take(due.Object)}
			described.Object.Name = cmp.Or(due.Name, due.Want.GetGenerateName()+"*")
			out.Hooks = append(out.Hooks, described)
		}
	}
	out.Warnings = Warnings(c, hazards.rest(), task, r.Masker.Redactor)
	if c.Leftovers.Unknown != nil {
		out.Unknown = r.Masker.Redactor.Message("some objects of earlier revisions cannot be looked at: " + c.Leftovers.Unknown.Error())
	}
	return out
}

// Warnings words a change's own warnings and some of its hazards, each once.
func Warnings(c *change.Change, hazards []change.Hazard, task change.Task, redactor *redact.Redactor) (texts []string) {
	all := slices.Concat(c.Warnings, c.Leftovers.Warnings)
	for _, h := range hazards {
		text := h.Warning(operationOf(task))
		if h.Object != (events.Object{}) {
			text = h.Object.String() + ": " + text
		}
		all = append(all, text)
	}
	said := map[string]bool{}
	for _, text := range all {
		if text = redactor.Message(text); !said[text] {
			said[text] = true
			texts = append(texts, text)
		}
	}
	return texts
}

// operationOf returns the word for a task's operation.
func operationOf(task change.Task) string { return strings.ToLower(string(task.Operation)) }

// hazardList hands out the hazards of a change to the objects that they are about.
type hazardList struct {
	all []change.Hazard
	// left holds those that have not been handed out, by their objects.
	left      map[events.Object][]change.Hazard
	operation string
	redactor  *redact.Redactor
}

func listHazards(all []change.Hazard, task change.Task, redactor *redact.Redactor) *hazardList {
	left := map[events.Object][]change.Hazard{}
	for _, h := range all {
		left[h.Object] = append(left[h.Object], h)
	}
	return &hazardList{all: all, left: left, operation: operationOf(task), redactor: redactor}
}

func (l *hazardList) take(o events.Object) (warnings []string) {
	for _, h := range l.left[o] {
		warnings = append(warnings, l.redactor.Message(h.Warning(l.operation)))
	}
	delete(l.left, o)
	return warnings
}

// rest returns, in their order, the hazards that no object has taken.
func (l *hazardList) rest() []change.Hazard {
	return slices.DeleteFunc(slices.Clone(l.all), func(h change.Hazard) bool { return l.left[h.Object] == nil })
}

func (r Reporter) write(w *change.Write, task change.Task, warnings []string) diff.Object {
	o := diff.Object{Action: diff.Change, Object: w.Object, Warnings: warnings}
	if w.Action != change.Create {
		o.Fields = r.fields(w.Seen, w.After, *w)
		return o
	}
	o.Action = diff.Add
	if object.IsCRD(w.Object) { // its content is too long to read
		return o
	}
	// What every object of a release has is left out.
	marks := &unstructured.Unstructured{Object: object.Fields{}}
	manifest.MarkOwned(marks, task.Step.Release)
	manifest.LabelForPackage(marks, task.Package)
	bare := compare.Predict(w.After, marks, &unstructured.Unstructured{Object: object.Fields{"kind": w.Kind}})
	o.Fields = r.Masker.Fields(nil, bare, slices.DeleteFunc(compare.Objects(nil, bare), func(d compare.Difference) bool { return compare.IsEmpty(d.After) }))
	return o
}

// fields masks the fields of a write, which go from one version of its object to another, and names their editors.
func (r Reporter) fields(before, after *unstructured.Unstructured, w change.Write) []diff.Field {
	fields := r.Masker.Fields(before, after, w.Fields)
	for i, editor := range w.Editors {
		fields[i].Manager, fields[i].Time = editor.Manager, editor.Time
	}
	return fields
}

// leftovers lists the objects that a change deletes, and then those that it keeps. Of an unchanged release it lists only stored data.
func leftovers(c *change.Change, hazards *hazardList) []diff.Object {
	var deleted, kept []diff.Object
	remove := func(o events.Object) {
		deleted = append(deleted, diff.Object{Action: diff.Delete, Object: o, Warnings: hazards.take(o)})
	}
	for _, l := range c.Leftovers.Objects {
		isOthers := c.Next == nil && l.Action == change.Forget && l.Why != ""
		switch {
		case l.Terminating && (l.Action == change.Delete || c.Next == nil), c.IsEmpty() && !l.Data.Stays:
		case l.Action == change.Delete:
			remove(l.Object)
		case l.Action == change.Keep, l.Action == change.GiveBack, isOthers:
			kept = append(kept, diff.Object{Action: diff.Keep, Object: l.Object, Why: l.Why})
		}
	}
	for _, item := range c.Surplus {
		if item.Stays {
			kept = append(kept, diff.Object{Action: diff.Keep, Object: item.Object, Why: item.Why()})
		} else if data.IsStore(item.Object) {
			remove(item.Object)
		}
	}
	return append(deleted, kept...)
}
