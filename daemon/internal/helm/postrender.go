package helm

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v2"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// postRender takes the new revision through the user's post-renderer, if any, and then does to it what Zarf does:
// it replaces tokens, labels the objects, and takes namespaces out of the release, so that they outlive it.
// It adds to the inputs what these depend on.
func (r *revision) postRender(users *spec.PostRenderer, given *inputs) error {
	r.namespaces = map[string]*corev1.Namespace{}
	plain := r.Style.Plain
	if plain == nil || plain.CreateNamespace {
		r.needNamespace(r.next.Namespace)
	}
	if users != nil {
		rendered := documents(r.next)
		r.learn(rendered) // for the program's errors
		if err := runPostRenderer(r.ctx, users, r.next); err != nil {
			return err
		}
		given.Edits = editsBetween(rendered, documents(r.next))
	}
	given.IgnoreAgent = r.Style.IgnoreAgent
	if plain == nil {
		given.Package, given.Tokens = r.Key.Slug(), r.Scope.TokenValues(textOf(r.next))
	}
	_, all, err := r.readRendered(r.next.Manifest)
	switch {
	case err != nil:
	case plain == nil:
		r.next.Manifest, err = r.zarfManifest(all)
	case r.Style.IgnoreAgent:
		r.next.Manifest, err = r.writeRendered(all)
	}
	if err != nil {
		return err
	}
	// As in Zarf, hooks get their tokens replaced and no package label.
	for _, hook := range r.next.Hooks {
		text, all, err := r.readRendered(hook.Manifest)
		if err == nil && r.Style.IgnoreAgent {
			text, err = r.writeRendered(all)
		}
		if err != nil {
			return fmt.Errorf("hook %s: %w", hook.Path, err)
		}
		hook.Manifest = text
	}
	return nil
}

// runPostRenderer replaces a revision's objects, and its hooks if it takes those, by what a post-renderer makes of them.
func runPostRenderer(ctx context.Context, renderer *spec.PostRenderer, rel *release.Release) error {
	input := rel.Manifest
	if renderer.Hooks {
		for _, hook := range rel.Hooks {
			input += fmt.Sprintf("---\n%s%s\n%s\n", sourceComment, hook.Path, hook.Manifest)
		}
	}
	output, err := renderer.Run(ctx, input)
	if err != nil || !renderer.Hooks {
		rel.Manifest = output
		return err
	}
	files := map[string]string{}
	for _, text := range split(output) {
		source := sourceOf(text, "the post-renderer's output")
		files[source] += "\n---\n" + strings.TrimPrefix(text, sourceComment+source+"\n")
	}
	hooks, objects, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	var manifest strings.Builder
	for _, object := range objects {
		fmt.Fprintf(&manifest, "---\n%s%s\n%s\n", sourceComment, object.Name, object.Content)
	}
	rel.Hooks, rel.Manifest = hooks, manifest.String()
	return err
}

func (r *revision) zarfManifest(documents []document) (string, error) {
	var kept []document
	for _, d := range documents {
		label(d.Unstructured, r.Key)
		if d.GetAPIVersion() == "v1" && d.GetKind() == "Namespace" {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(d.Object, r.needNamespace(d.GetName())); err != nil {
				return "", fmt.Errorf("%s: namespace %s: %w", d.source, d.GetName(), err)
			}
			continue
		}
		if d.GetNamespace() != "" {
			r.needNamespace(d.GetNamespace())
		}
		kept = append(kept, d)
	}
	return r.writeRendered(kept)
}

func (r *revision) readRendered(text string) (_ string, documents []document, err error) {
	if r.Style.Plain == nil {
		text, err = r.Scope.Tokens(text)
		if err != nil {
			return "", nil, err
		}
	}
	documents, err = parse(text)
	r.learn(documents)
	return text, documents, err
}

func (r *revision) writeRendered(documents []document) (string, error) {
	var out strings.Builder
	for _, d := range documents {
		if r.Style.IgnoreAgent {
			ignoreAgent(d.Unstructured)
		}
		text, err := yaml.Marshal(d.Object)
		if err != nil {
			return "", fmt.Errorf("%s: %w", d.source, err)
		}
		fmt.Fprintf(&out, "---\n%s%s\n%s", sourceComment, d.source, text)
	}
	return out.String(), nil
}

func (r *revision) needNamespace(name string) *corev1.Namespace {
	if r.namespaces[name] == nil {
		r.namespaces[name] = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	return r.namespaces[name]
}

// packageLabel names the package that an object belongs to.
const packageLabel = "zarf.dev/package"

// label marks an object as the package's, and its pod template if that has labels.
func label(obj *unstructured.Unstructured, key events.Key) {
	labels := map[string]string{packageLabel: key.Package}
	if key.Override != "" {
		labels["zarf.dev/namespace-override"] = key.Override
	}
	addLabels(obj.Object, labels)
	template := child(obj.Object, "spec", "template")
	if child(template, "metadata", "labels") != nil {
		addLabels(template, labels)
	}
}

// ignoreAgent marks an object, and the pods that it makes, as none of the agent's business.
func ignoreAgent(obj *unstructured.Unstructured) {
	labels := map[string]string{agentLabel: "ignore"}
	addLabels(obj.Object, labels)
	for _, pod := range podPlaces(obj) {
		if child(pod, "spec")["containers"] != nil {
			addLabels(pod, labels)
		}
	}
}

// fields is an object of any kind, or a part of one.
type fields = map[string]any

// child returns the map at a path, or nil.
func child(parent fields, path ...string) fields {
	for _, key := range path {
		parent, _ = parent[key].(fields)
	}
	return parent
}

func addLabels(obj fields, labels map[string]string) { addMetadata(obj, "labels", labels) }

// addMetadata adds to an object's labels or annotations. As in Helm, an entry that is null becomes empty.
func addMetadata(obj fields, field string, entries map[string]string) {
	for _, key := range []string{"metadata", field} {
		if child(obj, key) == nil {
			obj[key] = fields{}
		}
		obj = child(obj, key)
	}
	for name, value := range obj {
		if value == nil {
			obj[name] = ""
		}
	}
	for name, value := range entries {
		obj[name] = value
	}
}

// connectStrings finds the Services that `zarf connect` can reach. They go on
// record, so what is known to be secret in them is masked.
func (c *Client) connectStrings(manifest string) map[string]events.Connect {
	const nameKey = "zarf.dev/connect-name"
	documents, _ := parse(manifest)
	c.learn(documents)
	found := map[string]events.Connect{}
	for _, d := range documents {
		annotations := d.GetAnnotations()
		if name := cmp.Or(d.GetLabels()[nameKey], annotations[nameKey]); name != "" && d.GetKind() == "Service" {
			found[name] = events.Connect{
				Description: c.Redactor.Secrets(annotations["zarf.dev/connect-description"]), URL: c.Redactor.Secrets(annotations["zarf.dev/connect-url"]),
			}
		}
	}
	return found
}
