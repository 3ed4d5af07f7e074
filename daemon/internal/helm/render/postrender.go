package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// postRender takes a release through the user's post-renderer, if any, and then does what the chart's options ask for: it replaces
// tokens, labels the objects, and takes namespaces out of the release. It adds to the inputs what these depend on.
func (r *Renderer) postRender(ctx context.Context, req Request, rel *release.Release, given *inputs, out *Rendered) (err error) {
	opts := req.Chart.Options
	if users := req.Chart.PostRenderer; users != nil {
		before := history.NewRevision(rel, history.Extras{}, nil, nil).WithHooks()
		before.Teach(r.redactor) // for the program's errors
		if err := runPostRenderer(ctx, users, rel, &out.dependencies.postRendered); err != nil {
			return err
		}
		after := history.NewRevision(rel, history.Extras{}, nil, r.parser).WithHooks()
		given.Edits = editsBetween(before.Documents(), after.Documents())
	}
	if opts.LabelObjects {
		given.Package = r.key.Slug()
	}
	if opts.ReplaceTokens {
		given.Tokens = req.Scope.TokenValues(history.Text(rel))
	}

	e := editor{renderer: r, req: req, filled: out.dependencies.filled, namespaces: map[string]*corev1.Namespace{}}
	if opts.CreateNamespace {
		e.needNamespace(rel.Namespace)
	}
	if rel.Manifest, err = e.editManifest(rel.Manifest); err != nil {
		return err
	}
	for _, hook := range rel.Hooks {
		if hook.Manifest, err = e.editHook(hook); err != nil {
			return fmt.Errorf("hook %s: %w", hook.Path, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.namespaces)) {
		out.Namespaces = append(out.Namespaces, labelNamespace(e.namespaces[name], opts))
	}
	return nil
}

// runPostRenderer replaces a revision's objects, and its hooks if it takes those, by what a post-renderer makes of them.
// It runs the program only if the text is not the one that it was given last.
func runPostRenderer(ctx context.Context, renderer *spec.PostRenderer, rel *release.Release, last *postRendered) error {
	input := rel.Manifest
	if renderer.Hooks {
		for _, hook := range rel.Hooks {
			input += withSource(hook.Path, hook.Manifest+"\n")
		}
	}
	if digest := events.Hash([]byte(input)); digest != last.digest {
		output, err := renderer.Run(ctx, input)
		if err != nil {
			return err
		}
		*last = postRendered{digest: digest, output: output}
	}
	if !renderer.Hooks {
		rel.Manifest = last.output
		return nil
	}
	files := map[string]string{}
	for _, text := range manifest.Split(last.output) {
		source := manifest.SourceOf(text, "the post-renderer's output")
		files[source] += "\n---\n" + strings.TrimPrefix(text, manifest.SourceComment+source+"\n")
	}
	return setOutput(rel, files)
}

// withSource returns a YAML document as Helm's manifests have it.
func withSource(source, text string) string {
	return "---\n" + manifest.SourceComment + source + "\n" + text
}

// editor changes the text of one release as its chart's options ask.
type editor struct {
	renderer *Renderer
	req      Request
	// filled collects [dependencies.filled], and namespaces those that the release needs.
	filled     map[string]string
	namespaces map[string]*corev1.Namespace
}

func (e editor) editManifest(text string) (string, error) {
	opts := e.req.Chart.Options
	rewrites := opts.LabelObjects || opts.ManageNamespaces || e.req.IgnoreAgent
	text, objects, err := e.read("a manifest", text, rewrites)
	if err != nil || !rewrites {
		return text, err
	}
	var kept []object.Document
	for _, d := range objects.Documents() {
		if opts.LabelObjects {
			manifest.LabelForPackage(d.Unstructured, e.renderer.key)
		}
		switch {
		case !opts.ManageNamespaces:
		case d.GetAPIVersion() == "v1" && d.GetKind() == "Namespace":
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(d.Object, e.needNamespace(d.GetName())); err != nil {
				return "", fmt.Errorf("%s: namespace %s: %w", d.Source, d.GetName(), err)
			}
			continue
		case d.GetNamespace() != "":
			e.needNamespace(d.GetNamespace())
		}
		kept = append(kept, d)
	}
	return e.write(kept)
}

// editHook gives a hook no package label, as in Zarf.
func (e editor) editHook(hook *release.Hook) (string, error) {
	file := hook.Path
	if e.req.IgnoreAgent {
		file = "a manifest" // stored revisions have that in the rewritten text, and an unchanged chart must match them
	}
	text, objects, err := e.read(file, hook.Manifest, e.req.IgnoreAgent)
	if err != nil || !e.req.IgnoreAgent {
		return text, err
	}
	return e.write(objects.Documents())
}

// read replaces the tokens of a text, and parses the result. The parser does not remember a text that is about to be rewritten.
func (e editor) read(file, text string, rewrites bool) (string, manifest.Manifest, error) {
	if e.req.Chart.Options.ReplaceTokens {
		filled, err := e.req.Scope.Tokens(text)
		if err != nil {
			return "", manifest.Manifest{}, err
		}
		if strings.Contains(text, "##") {
			e.filled[text] = events.Hash([]byte(filled))
		}
		text = filled
	}
	parse := e.renderer.parser.Parse
	if rewrites {
		parse = manifest.Parse
	}
	objects := parse(file, text)
	objects.Teach(e.renderer.redactor)
	return text, objects, objects.Err
}

func (e editor) write(documents []object.Document) (string, error) {
	var out strings.Builder
	for _, d := range documents {
		if e.req.IgnoreAgent {
			manifest.IgnoreAgent(d.Unstructured)
		}
		text, err := yaml.Marshal(d.Object) // as stored revisions have it; Kubernetes' own YAML package refuses some characters
		if err != nil {
			return "", fmt.Errorf("%s: %w", d.Source, err)
		}
		out.WriteString(withSource(d.Source, string(text)))
	}
	return out.String(), nil
}

func (e editor) needNamespace(name string) *corev1.Namespace {
	if e.namespaces[name] == nil {
		e.namespaces[name] = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	return e.namespaces[name]
}

// labelNamespace gives a namespace the labels that Zarf would, or else Helm.
func labelNamespace(namespace *corev1.Namespace, opts spec.ChartOptions) *corev1.Namespace {
	if !opts.ManageNamespaces {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, "name", namespace.Name)
		return namespace
	}
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, manifest.ManagedByLabel, "zarf")
	if !metav1.HasLabel(namespace.ObjectMeta, manifest.AgentLabel) {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, manifest.AgentLabel, "mutate")
	}
	return namespace
}
