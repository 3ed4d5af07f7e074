package pins

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

const namePath = "metadata.name"

// Rendered is an object as a chart renders it.
type Rendered struct {
	*unstructured.Unstructured
	// Varying holds, by their paths, the fields that differ at each render, such as a generated password.
	Varying map[string]Steady
}

// Steady is how many bytes at the start and at the end of a varying field are the same in each render.
type Steady struct {
	Start int `json:"start,omitempty"`
	End   int `json:"end,omitempty"`
}

// NameVaries reports whether the object has another name at each render.
func (r Rendered) NameVaries() bool {
	_, varies := r.Varying[namePath]
	return varies
}

// Varying returns the fields in which two renders of one object differ.
func Varying(a, b *unstructured.Unstructured) map[string]Steady {
	first, second := leavesOf(a), leavesOf(b)
	varying := map[string]Steady{}
	for _, path := range differing(first, second) {
		start, end := compare.SteadyEnds(textOf(first[path]), textOf(second[path]))
		varying[path] = Steady{start, end}
	}
	return varying
}

// renderedPin holds an object to what it was, but for what varies.
type renderedPin struct {
	Digest string `json:"digest"`
	// Varying holds the digests of the paths that Digest leaves out, and Steady says which ends of those fields it covers all the same.
	Varying []string          `json:"varying,omitempty"`
	Steady  map[string]Steady `json:"steady,omitempty"`
}

func pinRendered(key home.DigestKey, r Rendered) renderedPin {
	pin := renderedPin{Steady: map[string]Steady{}}
	for _, path := range slices.Sorted(maps.Keys(r.Varying)) {
		digest := key.Short("path", path)
		pin.Varying = append(pin.Varying, digest)
		if steady := r.Varying[path]; steady != (Steady{}) {
			pin.Steady[digest] = steady
		}
	}
	pin.Digest = pin.digestOf(key, r.Unstructured)
	return pin
}

// digestOf digests what the pin covers of an object.
func (p renderedPin) digestOf(key home.DigestKey, obj *unstructured.Unstructured) string {
	leaves := leavesOf(obj)
	if len(p.Varying) == 0 {
		return key.Short("rendered", leaves)
	}
	varies := sets.New(p.Varying...)
	for path, value := range leaves {
		digest := key.Short("path", path)
		if steady, found := p.Steady[digest]; found {
			leaves[path] = steady.of(textOf(value))
		} else if varies.Has(digest) {
			delete(leaves, path)
		}
	}
	return key.Short("rendered", leaves)
}

// of returns the steady ends of a text, or all of one that is too short to have them.
func (s Steady) of(text string) []string {
	if min(s.Start, s.End) < 0 || s.Start > len(text)-s.End {
		return []string{text}
	}
	return []string{text[:s.Start], text[len(text)-s.End:]}
}

// textOf spells a field so that each item of a list, such as an argument of a command, is a line.
func textOf(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		lines := make([]string, len(value))
		for i, item := range value {
			lines[i] = textOf(item)
		}
		return strings.Join(lines, "\n")
	}
	text, _ := json.Marshal(value) // it was decoded from JSON
	return string(text)
}

// leavesOf returns all of an object's innermost fields by their paths.
func leavesOf(obj *unstructured.Unstructured) compare.Fields {
	leaves := compare.Fields{"apiVersion": obj.GetAPIVersion(), "kind": obj.GetKind(), namePath: obj.GetName(), "metadata.namespace": obj.GetNamespace()}
	for _, leaf := range compare.Leaves(compare.Objects(nil, obj)) {
		leaves[leaf.Path.String()] = leaf.After
	}
	return leaves
}
