package helm

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/events"
)

const sourceComment = "# Source: "

// document is one object of a manifest.
type document struct {
	*unstructured.Unstructured
	// source is the template that it came from.
	source string
}

// parse splits a manifest into its objects, with lists flattened. It returns
// those that it could read, even with an error.
func parse(manifest string) ([]document, error) { return parseFrom("a manifest", manifest) }

// parseFrom is [parse] for the content of one file.
func parseFrom(file, manifest string) ([]document, error) {
	var documents []document
	var errs []error
	for _, text := range split(manifest) {
		source := sourceOf(text, file)
		// Splitting trims the newline that a closing block scalar ends with.
		objects, err := decodeObjects(text + "\n")
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", source, err))
		}
		for _, obj := range objects {
			documents = append(documents, document{obj, source})
		}
	}
	return documents, errors.Join(errs...)
}

// split returns the text of each of a manifest's YAML documents. It cuts where Helm
// does, whose pattern takes a third of a second over a large chart's CRDs.
func split(manifest string) (texts []string) {
	rest := strings.TrimSpace(manifest)
	if strings.HasPrefix(rest, "---") {
		rest = "\n" + rest
	}
	for rest != "" {
		text, after, _ := strings.Cut(rest, "\n---")
		if text = strings.TrimSpace(text); text != "" {
			texts = append(texts, text)
		}
		rest = strings.TrimLeft(after, " \t\n\f\r")
	}
	return texts
}

// sourceOf returns the template that a YAML document's first line names, if it does.
func sourceOf(text, otherwise string) string {
	if rest, ok := strings.CutPrefix(text, sourceComment); ok {
		source, _, _ := strings.Cut(rest, "\n")
		return source
	}
	return otherwise
}

func decodeObjects(text string) ([]*unstructured.Unstructured, error) {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	switch err := json.Unmarshal(encoded, &obj.Object); {
	case err != nil:
		return nil, errors.New("a document is not a Kubernetes object")
	case len(obj.Object) == 0:
		return nil, nil
	case obj.GetAPIVersion() == "" || obj.GetKind() == "":
		return nil, errors.New("an object lacks apiVersion or kind")
	case strings.HasSuffix(obj.GetKind(), "List") && slices.Contains(slices.Collect(maps.Keys(obj.Object)), "items"):
		return items(encoded, obj.GetAnnotations())
	case obj.GetName() == "" && obj.GetGenerateName() == "":
		return nil, fmt.Errorf("a %s lacks metadata.name", obj.GetKind())
	}
	// The accessors would take labels or annotations with one such entry for none at all.
	for _, field := range []string{"labels", "annotations"} {
		for name, entry := range child(obj.Object, "metadata", field) {
			if _, isText := entry.(string); !isText && entry != nil {
				err = fmt.Errorf("%s %s: metadata.%s.%s must be a string, so quote it", obj.GetKind(), obj.GetName(), field, name)
			}
		}
	}
	return []*unstructured.Unstructured{obj}, err
}

// items returns a list's objects, each marked as a hook if the list is one.
func items(encoded []byte, ofList map[string]string) ([]*unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON(encoded); err != nil {
		return nil, errors.New("a list's items are not Kubernetes objects")
	}
	var objects []*unstructured.Unstructured
	for _, item := range list.Items {
		for _, key := range []string{release.HookAnnotation, release.HookDeleteAnnotation} {
			if ofList[key] != "" && item.GetAnnotations()[key] == "" {
				addMetadata(item.Object, "annotations", map[string]string{key: ofList[key]})
			}
		}
		objects = append(objects, &item)
	}
	return objects, nil
}

// documents returns what can be read of a revision's objects and hooks.
func documents(r *release.Release) []document {
	all, _ := parse(r.Manifest)
	for _, hook := range r.Hooks {
		hooks, _ := parse(hook.Manifest)
		all = append(all, hooks...)
	}
	return all
}

func objectsOf(documents []document) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, d := range documents {
		objects[i] = d.Unstructured
	}
	return objects
}

// object names a document's object, in the release's namespace unless it has
// one of its own or its kind has none.
func (c *Client) object(obj *unstructured.Unstructured, namespace string) events.Object {
	kind := obj.GroupVersionKind().GroupKind()
	o := events.Object{Group: kind.Group, Kind: kind.Kind, Namespace: cmp.Or(obj.GetNamespace(), namespace), Name: obj.GetName()}
	if mapping, err := c.Clients.Mapper.RESTMapping(kind); err == nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
		o.Namespace = ""
	}
	return o
}

func (c *Client) objects(documents []document, namespace string) []events.Object {
	var objects []events.Object
	for _, d := range documents {
		if d.GetName() != "" {
			objects = append(objects, c.object(d.Unstructured, namespace))
		}
	}
	return objects
}

// LearnSecrets tells the redactor the values and the Secret data of a release.
func (c *Client) LearnSecrets(ctx context.Context, name events.Release) error {
	h, err := c.history(ctx, name)
	if err == nil {
		c.learnHistory(h)
	}
	return err
}

func (c *Client) learnHistory(h *history) {
	for _, rel := range h.revisions {
		c.Redactor.AddValues(rel.Config)
		if rel.Chart != nil {
			c.learnDefaults(rel.Chart)
		}
		c.learn(documents(rel))
		c.learnSensitive(rel, h.extras[rel.Version].Sensitive)
	}
}

// learn tells the redactor the names and the Secret data in some documents.
func (c *Client) learn(documents []document) {
	for _, d := range documents {
		c.Redactor.AddNames(d.GetKind(), d.GetNamespace(), d.GetName())
		if d.GetKind() != "Secret" {
			continue
		}
		for _, field := range []string{"stringData", "data"} {
			entries, _ := d.Object[field].(map[string]any)
			for _, entry := range entries {
				text := fmt.Sprint(entry)
				c.Redactor.AddSecrets(text)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
					c.Redactor.AddSecrets(string(decoded))
				}
			}
		}
	}
}

// The annotations that say whose an object is. Helm sets none on hooks.
const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	hookOfAnnotation           = "decklog.dev/hook-of"
)

// managedByLabel is "Helm" on the objects of a release.
const managedByLabel = "app.kubernetes.io/managed-by"

// owner returns the release that an object's annotations give it to, or "".
func owner(annotations map[string]string) string {
	if name := annotations[releaseNameAnnotation]; name != "" {
		return annotations[releaseNamespaceAnnotation] + "/" + name
	}
	return annotations[hookOfAnnotation]
}

func isHook(annotations map[string]string) bool {
	return annotations[release.HookAnnotation] != "" && annotations[releaseNameAnnotation] == ""
}

func isKept(annotations map[string]string) bool {
	return strings.EqualFold(strings.TrimSpace(annotations[kube.ResourcePolicyAnno]), kube.KeepPolicy)
}
