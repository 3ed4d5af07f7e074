package render

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"path"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// CheckOmitted returns an error if a rendered revision lacks a value that the deployed one has, because a variable has not been given.
// To tell, it binds the chart again with a marker in the place of each such variable, and renders that if its own files take any.
func (r *Renderer) CheckOmitted(ctx context.Context, req Request, next *history.Revision) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(req.Scope.Variables)) {
		if req.Scope.Variables[name].Omitted {
			names = append(names, name)
		}
	}
	gaps := req.Scope.Gaps[req.Chart.Release]
	live := req.History.Current()
	if len(names)+len(gaps) == 0 || live == nil || live.Is(release.StatusUninstalled) || history.Text(live.Release) == history.Text(next.Release) {
		return nil
	}
	return cmp.Or(omitted.Check(gaps, next.Config, live.Config), r.checkMarked(ctx, req, names, next))
}

// checkMarked looks for what some variables would replace.
func (r *Renderer) checkMarked(ctx context.Context, req Request, names []string, next *history.Revision) error {
	if len(names) == 0 {
		return nil
	}
	marking := req
	marking.Scope = req.Scope.Clone()
	for _, name := range names {
		marking.Scope.Variables[name] = scope.Variable{Value: omitted.Marker(name, req.Scope.Variables[name].Value)}
	}
	values, marked, ok := r.renderMarked(ctx, marking, next.Config)
	if !ok && len(names) > 1 {
		// A word cannot stand for every variable: one may be a block of YAML. The others are still checked.
		half := len(names) / 2
		return cmp.Or(r.checkMarked(ctx, req, names[:half], next), r.checkMarked(ctx, req, names[half:], next))
	}
	live := req.History.Current()
	if err := omitted.Check(values, next.Config, live.Config); err != nil || marked == nil {
		return err
	}
	return omitted.Check(byName(marked), byName(next), byName(live))
}

// renderMarked returns a chart's values in a scope with markers, and its revision if its own files take any variable.
// That is rendered from the real values, which a chart's schema or templates may be particular about.
func (r *Renderer) renderMarked(ctx context.Context, marking Request, realValues spec.Values) (values spec.Values, _ *history.Revision, ok bool) {
	marked, err := marking.Chart.Bound(marking.Scope)
	if err != nil {
		return nil, nil, false
	}
	mayHaveToken := func(f spec.File) bool { return path.Ext(f.Name) == ".tgz" || scope.HasToken(f.Data) }
	if reflect.DeepEqual(marked.Files, marking.Chart.Files) && !slices.ContainsFunc(marked.Files, mayHaveToken) {
		return marked.Values, nil, true
	}
	marking.Chart = marked
	marking.Chart.Values = realValues
	rendered, err := r.Render(ctx, marking, nil)
	if err != nil {
		return marked.Values, nil, false
	}
	return marked.Values, rendered.Revision, true
}

// byName returns a revision's objects and hooks as one tree, with the data of Secrets decoded.
func byName(r *history.Revision) omitted.Tree {
	tree := omitted.Tree{}
	for _, d := range r.WithHooks().Documents() {
		if entries := object.Child(d.Object, "data"); d.GetKind() == "Secret" {
			for key, value := range entries {
				text, _ := value.(string)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
					entries[key] = string(decoded)
				}
			}
		}
		tree[path.Join(d.GetNamespace(), d.GetKind(), d.GetName())] = d.Object
	}
	return tree
}
