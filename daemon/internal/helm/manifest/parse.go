package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/kube/object"
)

// SourceComment starts the line by which Helm names a document's template.
const SourceComment = "# Source: "

// Parser parses each text once, however often it is asked, and so each document that the texts
// share. It is safe for concurrent use, and a nil one remembers nothing.
type Parser struct {
	texts     memo[file, Manifest]
	documents memo[string, decoded]
}

// memo works out one value for each key.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() V
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	value := m.values[key]
	if value == nil {
		if m.values == nil {
			m.values = map[K]func() V{}
		}
		value = sync.OnceValue(compute)
		m.values[key] = value
	}
	m.mu.Unlock()
	return value()
}

// decoded is the objects of one document.
type decoded struct {
	entries []entry
	err     error
}

type file struct{ name, text string }

// Parse returns what the package's [Parse] does, and parses only the documents that it has not seen.
func (p *Parser) Parse(name, text string) Manifest {
	if p == nil {
		return Parse(name, text)
	}
	return p.texts.get(file{name, text}, func() Manifest {
		return parse(name, text, func(document string) decoded {
			return p.documents.get(document, func() decoded { return decodeDocument(document) })
		})
	})
}

// Keeping returns a parser that remembers only one of this one's texts.
func (p *Parser) Keeping(name, text string) *Parser {
	parsed, keeping := p.Parse(name, text), &Parser{}
	keeping.texts.get(file{name, text}, func() Manifest { return parsed })
	return keeping
}

// Parse reads a text of YAML documents. Those that do not name their template are put down to the file of the given name.
func Parse(name, text string) Manifest { return parse(name, text, decodeDocument) }

func parse(name, text string, decode func(document string) decoded) (m Manifest) {
	documents := Split(text)
	all, panics := object.Map(documents, func(document string) (decoded, error) { return decode(document), nil })
	var errs []error
	for i, d := range all {
		source := SourceOf(documents[i], name)
		if err := cmp.Or(d.err, panics[i]); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", source, err))
		}
		for _, e := range d.entries {
			e.source = source
			m.entries = append(m.entries, e)
		}
	}
	m.Err = errors.Join(errs...)
	return m
}

func decodeDocument(document string) decoded {
	entries, err := decode(document + "\n") // splitting trims the newline that a closing block scalar ends with
	return decoded{entries, err}
}

// Split returns the text of each of a manifest's YAML documents. It cuts where Helm
// does, whose pattern takes a third of a second over a large chart's CRDs.
func Split(manifest string) (texts []string) {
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

// SourceOf returns the template that a YAML document's first line names, if it does.
func SourceOf(text, otherwise string) string {
	if rest, ok := strings.CutPrefix(text, SourceComment); ok {
		source, _, _ := strings.Cut(rest, "\n")
		return source
	}
	return otherwise
}

func decode(text string) ([]entry, error) {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	obj, err := headOf(encoded)
	_, hasItems := obj.Object["items"]
	switch {
	case err != nil:
		return nil, errors.New("a document is not a Kubernetes object")
	case len(obj.Object) == 0:
		return nil, nil
	case obj.GetAPIVersion() == "" || obj.GetKind() == "":
		return nil, errors.New("an object lacks apiVersion or kind")
	case hasItems && strings.HasSuffix(obj.GetKind(), "List"):
		return decodeList(encoded, obj.GetAnnotations())
	case obj.GetName() == "" && obj.GetGenerateName() == "":
		return nil, fmt.Errorf("a %s lacks metadata.name", obj.GetKind())
	}
	// The accessors would take labels or annotations with one such entry for none at all.
	for _, field := range []string{"labels", "annotations"} {
		for name, value := range object.Child(obj.Object, "metadata", field) {
			if _, isText := value.(string); !isText && value != nil {
				err = fmt.Errorf("%s %s: metadata.%s.%s must be a string, so quote it", obj.GetKind(), obj.GetName(), field, name)
			}
		}
	}
	return []entry{newEntry(obj, encoded)}, err
}

// headOf decodes the fields that name an object. The others are there as nulls.
func headOf(encoded []byte) (*unstructured.Unstructured, error) {
	var fields map[string]jsontext.Value
	head := &unstructured.Unstructured{Object: object.Fields{}}
	err := jsonv2.Unmarshal(encoded, &fields)
	for name, text := range fields {
		var value any
		if name == "apiVersion" || name == "kind" || name == "metadata" {
			err = cmp.Or(err, utiljson.Unmarshal(text, &value))
		}
		head.Object[name] = value
	}
	return head, err
}

// decodeList returns a list's objects, each marked as a hook if the list is one.
func decodeList(encoded []byte, ofList map[string]string) (entries []entry, _ error) {
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON(encoded); err != nil {
		return nil, errors.New("a list's items are not Kubernetes objects")
	}
	for _, item := range list.Items {
		for _, key := range []string{release.HookAnnotation, release.HookDeleteAnnotation} {
			if ofList[key] != "" && item.GetAnnotations()[key] == "" {
				object.AddAnnotations(item.Object, map[string]string{key: ofList[key]})
			}
		}
		encoded, _ := json.Marshal(item.Object) // it was decoded from JSON
		entries = append(entries, newEntry(&item, encoded))
	}
	return entries, nil
}

func newEntry(obj *unstructured.Unstructured, encoded []byte) entry {
	return entry{name: object.NameOf(obj), version: obj.GroupVersionKind().Version, json: encoded}
}
