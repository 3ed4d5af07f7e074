package helm

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// checkOmitted returns an error if the rendered revision lacks a value that the deployed one has,
// because a variable has not been given.
func (r *revision) checkOmitted(source spec.Chart) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(r.Scope.Variables)) {
		if r.Scope.Variables[name].Omitted {
			names = append(names, name)
		}
	}
	gaps := r.Scope.Gaps[source.Release]
	live := cmp.Or(r.before.deployed(), r.before.latest())
	if len(names)+len(gaps) == 0 || live == nil || live.Info.Status == release.StatusUninstalled || textOf(live) == textOf(r.next) {
		return nil
	}
	return cmp.Or(omitted.Check(gaps, r.next.Config, live.Config), r.checkMarked(source, names, live))
}

// checkMarked looks for what some variables would replace, with a marker in the place of each.
func (r *revision) checkMarked(source spec.Chart, names []string, live *release.Release) error {
	if len(names) == 0 {
		return nil
	}
	marking := r.Try
	marking.Scope = r.Scope.Clone()
	for _, name := range names {
		marking.Scope.Variables[name] = scope.Variable{Value: omitted.Marker(name, r.Scope.Variables[name].Value)}
	}
	values, objects, ok := r.renderMarked(marking, source)
	if ok || len(names) == 1 {
		return cmp.Or(omitted.Check(values, r.next.Config, live.Config), checkMarkedObjects(objects, r.next, live))
	}
	// A word cannot stand for every variable: one may be a block of YAML. The others are still checked.
	half := len(names) / 2
	return cmp.Or(r.checkMarked(source, names[:half], live), r.checkMarked(source, names[half:], live))
}

// renderMarked returns a chart's values in a scope with markers, and its objects if its own files take any variable.
// Those objects are rendered from the real values, which a chart's schema or templates may be particular about.
func (r *revision) renderMarked(marking Try, source spec.Chart) (values spec.Values, objects []document, ok bool) {
	marked, err := source.Bound(marking.Scope)
	if err != nil {
		return nil, nil, false
	}
	mayHaveToken := func(f spec.File) bool { return path.Ext(f.Name) == ".tgz" || scope.HasToken(f.Data) }
	if reflect.DeepEqual(marked.Files, source.Files) && !slices.ContainsFunc(marked.Files, mayHaveToken) {
		return marked.Values, nil, true
	}
	values, marked.Values = marked.Values, r.next.Config
	other := r.newRevision(r.ctx, marking, r.before)
	if other.render(marked) != nil {
		return values, nil, false
	}
	return values, documents(other.next), true
}

func checkMarkedObjects(marked []document, next, live *release.Release) error {
	if len(marked) == 0 {
		return nil
	}
	return omitted.Check(byName(marked), byName(documents(next)), byName(documents(live)))
}

// byName returns objects as one tree, with the data of Secrets decoded.
func byName(all []document) omitted.Tree {
	tree := omitted.Tree{}
	for _, d := range all {
		if data := child(d.Object, "data"); d.GetKind() == "Secret" {
			for key, value := range data {
				text, _ := value.(string)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
					data[key] = string(decoded)
				}
			}
		}
		tree[path.Join(d.GetNamespace(), d.GetKind(), d.GetName())] = d.Object
	}
	return tree
}
