package report

import (
	"cmp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// hookObject is one of the objects of a revision's hooks.
type hookObject struct {
	events.Object
	body *unstructured.Unstructured
	hook *release.Hook
}

func (r Reporter) hooksOf(revision *history.Revision) (all []*hookObject) {
	for _, hook := range revision.Hooks {
		for _, d := range revision.ObjectsOf(hook).Documents() {
			name := object.NameIn(r.Namer, d.Unstructured, revision.Namespace)
			name.Name = cmp.Or(name.Name, d.GetGenerateName()+"*")
			all = append(all, &hookObject{name, compare.WithData(d.Unstructured), hook})
		}
	}
	return all
}

// changedHooks compares the hooks of two revisions. They are not compared with the cluster, where most are gone once they have run.
func (r Reporter) changedHooks(from, to *history.Revision) (changed []diff.Object) {
	before, after := r.hooksOf(from), r.hooksOf(to)
	earlier := map[*hookObject]*hookObject{}
	// Many hooks have the revision's number or a random word in their names, and are known by their templates.
	for _, isSame := range []func(a, b *hookObject) bool{
		func(a, b *hookObject) bool { return a.Object == b.Object },
		func(a, b *hookObject) bool { return a.Kind == b.Kind && a.hook.Path == b.hook.Path },
	} {
		for _, is := range after {
			if i := slices.IndexFunc(before, func(was *hookObject) bool { return isSame(was, is) }); i >= 0 && earlier[is] == nil {
				earlier[is] = before[i]
				before = slices.Delete(before, i, i+1)
			}
		}
	}
	for _, is := range after {
		var was *unstructured.Unstructured
		if earlier[is] != nil {
			was = earlier[is].body
		}
		body := compare.WithUnknowns(is.body, r.Varying[object.NameIn(r.Namer, is.body, to.Namespace)])
		if fields := compare.Objects(was, body); len(fields) > 0 {
			o := diff.Object{Action: diff.ActionOf(was != nil, true), Object: is.Object, Why: describeHook(is.hook)}
			if !object.IsCRD(is.Object) || was != nil { // a whole one is too long to read
				o.Fields = r.Masker.Fields(was, body, fields)
			}
			changed = append(changed, o)
		}
	}
	for _, was := range before {
		changed = append(changed, diff.Object{Action: diff.Delete, Object: was.Object, Why: describeHook(was.hook)})
	}
	return changed
}

func describeHook(hook *release.Hook) string {
	names := make([]string, len(hook.Events))
	for i, event := range hook.Events {
		names[i] = event.String()
	}
	return strings.Join(names, ", ") + " hook"
}
