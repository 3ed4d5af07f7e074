package yamldoc

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
)

const maxMergeDepth = 32

// Entry is an entry of a mapping.
type Entry struct {
	Key   string
	Line  int
	Value *yaml.Node
}

// merge lists the entries that a merge key brings in.
func (w *Walker) merge(value *yaml.Node, depth int, at diag.Position) ([]Entry, error) {
	if depth > maxMergeDepth {
		return nil, at.Errorf("<< merges a mapping into itself, or more than %d levels deep; write the keys out", maxMergeDepth)
	}
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	var entries []Entry
	for _, source := range sources {
		source = Resolve(source)
		if err := w.Count(source, at); err != nil {
			return nil, err
		}
		if source.Kind != yaml.MappingNode {
			return nil, at.Errorf("<< cannot merge this; give it the alias of another mapping, or a list of them")
		}
		more, err := w.entries(source, depth)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

// Count adds n to the decoded size, and fails over the limit. Nested aliases
// can make a small file expand to many times that limit.
func (w *Walker) Count(n *yaml.Node, at diag.Position) error {
	const perNode = 8 // about what indentation and punctuation take
	w.size += len(n.Value) + perNode
	if w.size > localfile.MaxSize {
		return at.Errorf("with its aliases written out, the definition is larger than the limit of %d MiB; split the package", localfile.MaxSize>>20)
	}
	return nil
}

// Expand returns a copy of a node with its aliases and merge keys applied. The aliases must have been checked for cycles.
func (w *Walker) Expand(n *yaml.Node) (*yaml.Node, error) {
	out := *Resolve(n)
	if n.Kind == yaml.AliasNode {
		out.Anchor = ""
	}
	content := out.Content
	if out.Kind == yaml.MappingNode {
		entries, err := w.Entries(&out)
		if err != nil {
			return nil, err
		}
		content = nil
		for _, p := range entries {
			content = append(content, TextNode(p.Key, p.Line), p.Value)
		}
	}
	out.Content = nil
	for _, child := range content {
		written, err := w.Expand(child)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, written)
	}
	return &out, nil
}

// TextNode returns a string that stands on a line.
func TextNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line}
}

// Walker reads the mappings of one file, and limits the size that its aliases and merge keys expand to.
type Walker struct {
	File string
	// KeepLast takes the last value of a key that a mapping repeats. Otherwise that is an error.
	KeepLast bool
	// size is that of all counted nodes, in bytes.
	size int
}

// Entries lists a mapping's entries with its merge keys (<<) applied: its own entries win, then those merged first.
func (w *Walker) Entries(mapping *yaml.Node) ([]Entry, error) { return w.entries(mapping, 0) }

// entries is [Walker.Entries] for a mapping to which depth merge keys have led.
func (w *Walker) entries(mapping *yaml.Node, depth int) ([]Entry, error) {
	var entries, merged []Entry
	index := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := Resolve(pair[0]), pair[1]
		at := diag.Position{File: w.File, Line: pair[0].Line}
		if err := w.Count(key, at); err != nil {
			return nil, err
		}
		switch first, repeated := index[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return nil, at.Errorf("a key must be a string; quote a value that starts with {{")
		case key.ShortTag() == "!!merge":
			more, err := w.merge(Resolve(value), depth+1, at)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
		case repeated && w.KeepLast:
			entries[first].Value = value
		case repeated:
			return nil, at.Errorf("this key is already set on line %d; keep one of the two, or add the \"- \" or --- that should part them", entries[first].Line)
		default:
			index[key.Value] = len(entries)
			entries = append(entries, Entry{key.Value, at.Line, value})
		}
	}
	for _, e := range merged {
		if _, isSet := index[e.Key]; !isSet {
			index[e.Key] = len(entries)
			entries = append(entries, e)
		}
	}
	return entries, nil
}
