package yamldoc

import (
	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/diag"
)

// TopLevel holds a document's top-level keys, from which its apiVersion and kind
// are read before it is decoded.
type TopLevel struct {
	diag.Position
	entries []Entry
}

// ReadTopLevel returns a document's top-level keys. One that is not a mapping has none.
func ReadTopLevel(file string, root *yaml.Node) (top TopLevel, err error) {
	top.Position = diag.Position{File: file, Line: root.Line}
	if root.Kind == yaml.MappingNode {
		top.entries, err = (&Walker{File: file}).Entries(root)
	}
	return top, err
}

// Lookup returns the text and position of a key, or the document's position if it has no such key.
func (t TopLevel) Lookup(key string) (string, diag.Position) {
	for _, p := range t.entries {
		if p.Key == key && !IsNull(p.Value) {
			return Resolve(p.Value).Value, diag.Position{File: t.File, Line: p.Line}
		}
	}
	return "", t.Position
}
