package helm

import (
	"bytes"
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/decklog/decklog/events"
)

// postRenderer does to a chart's output what Zarf does: it labels the objects,
// and takes namespaces out of the release, so that they outlive it.
type postRenderer struct {
	client *Client
	// namespaces are those that the release needs, once Run has returned.
	namespaces map[string]*corev1.Namespace
	manifest   string
}

func (c *Client) newPostRenderer(namespace string) *postRenderer {
	p := &postRenderer{client: c, namespaces: map[string]*corev1.Namespace{}}
	p.need(namespace)
	return p
}

func (p *postRenderer) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	documents, err := parse(rendered.String())
	if p.client.learn(documents); err != nil {
		return nil, err
	}
	out := &bytes.Buffer{}
	for _, d := range documents {
		if d.GetAPIVersion() == "v1" && d.GetKind() == "Namespace" {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(d.Object, p.need(d.GetName())); err != nil {
				return nil, fmt.Errorf("%s: namespace %s: %w", d.source, d.GetName(), err)
			}
			continue
		}
		if d.GetNamespace() != "" {
			p.need(d.GetNamespace())
		}
		label(d.Unstructured, p.client.Key)
		text, err := yaml.Marshal(d.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.source, err)
		}
		fmt.Fprintf(out, "---\n%s%s\n%s", sourceComment, d.source, text)
	}
	p.manifest = out.String()
	return out, nil
}

func (p *postRenderer) need(name string) *corev1.Namespace {
	if p.namespaces[name] == nil {
		p.namespaces[name] = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	return p.namespaces[name]
}

// label marks an object as the package's, and its pod template if that has labels.
func label(obj *unstructured.Unstructured, key events.Key) {
	if labels, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "labels"); labels == nil {
		obj.SetLabels(map[string]string{})
	}
	for _, path := range [][]string{{"metadata", "labels"}, {"spec", "template", "metadata", "labels"}} {
		field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
		if labels, ok := field.(map[string]any); ok {
			if labels["zarf.dev/package"] = key.Package; key.Override != "" {
				labels["zarf.dev/namespace-override"] = key.Override
			}
		}
	}
}

// connectStrings finds the Services that `zarf connect` can reach.
func connectStrings(manifest string) map[string]events.Connect {
	const nameKey = "zarf.dev/connect-name"
	documents, _ := parse(manifest)
	found := map[string]events.Connect{}
	for _, d := range documents {
		annotations := d.GetAnnotations()
		if name := cmp.Or(d.GetLabels()[nameKey], annotations[nameKey]); name != "" && d.GetKind() == "Service" {
			found[name] = events.Connect{Description: annotations["zarf.dev/connect-description"], URL: annotations["zarf.dev/connect-url"]}
		}
	}
	return found
}
