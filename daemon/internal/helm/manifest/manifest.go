// Package manifest reads the YAML that charts render, and knows the marks that Helm, Zarf and decklog put on its objects. It is pure.
package manifest

import (
	"bytes"
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Manifest is the objects of some YAML documents, with lists flattened. It keeps them as JSON, which takes
// a tenth of the memory of maps and a fraction of the time of YAML to decode. Nothing changes it.
type Manifest struct {
	entries []entry
	// Err says which documents could not be read. The others are there all the same.
	Err error
}

// entry is one object of a manifest.
type entry struct {
	// name has no namespace unless the document gives one.
	name    events.Object
	version string
	source  string
	json    []byte
}

// Documents returns the objects, which the caller may change.
func (m Manifest) Documents() []object.Document {
	return m.where(func(entry) bool { return true })
}

// Select returns the objects whose names, as the documents give them, match.
func (m Manifest) Select(match func(events.Object) bool) []object.Document {
	return m.where(func(e entry) bool { return match(e.name) })
}

// Mentioning returns the objects that have a word in any key or value.
func (m Manifest) Mentioning(word string) []object.Document {
	return m.where(func(e entry) bool { return bytes.Contains(e.json, []byte(word)) })
}

func (m Manifest) where(match func(entry) bool) (documents []object.Document) {
	for _, e := range m.entries {
		if match(e) {
			obj := &unstructured.Unstructured{}
			_ = utiljson.Unmarshal(e.json, &obj.Object) // parsing has found it to be an object
			documents = append(documents, object.Document{Unstructured: obj, Source: e.source})
		}
	}
	return documents
}

// Names lists the objects that have a name. Those without a namespace of their own are in the given one.
func (m Manifest) Names(namer object.Namer, namespace string) (objects []events.Object) {
	for _, e := range m.entries {
		if o := e.name; o.Name != "" {
			o.Namespace = cmp.Or(o.Namespace, namespace)
			objects = append(objects, namer.Name(o))
		}
	}
	return objects
}

// Kinds lists the kinds of the objects, each once.
func (m Manifest) Kinds() (kinds []schema.GroupVersionKind) {
	for _, e := range m.entries {
		if kind := object.KindOf(e.name).WithVersion(e.version); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Join returns the objects of some manifests as one.
func Join(all ...Manifest) (joined Manifest) {
	errs := make([]error, len(all))
	for i, m := range all {
		joined.entries = append(joined.entries, m.entries...)
		errs[i] = m.Err
	}
	joined.Err = object.JoinErrors(errs)
	return joined
}
