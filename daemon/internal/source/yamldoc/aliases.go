package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// The limits on what aliases may expand to. The parsers' own guard counts no
// bytes, and kustomize does not use it.
const (
	maxAliasNodes = 100_000
	maxAliasBytes = 10 << 20
)

// ErrExcessiveAliases is wrapped by the error for aliases that are over the limits.
var ErrExcessiveAliases = errors.New("YAML aliases stand for more than 100,000 keys and values or 10 MiB; use fewer of them, and none inside its own anchor")

// AliasError says which alias went over the limits.
type AliasError struct {
	// File may be empty.
	File string
	Line int
}

func (e *AliasError) Error() string {
	if e.File == "" {
		return fmt.Sprintf("line %d: %v", e.Line, ErrExcessiveAliases)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, ErrExcessiveAliases)
}

func (e *AliasError) Unwrap() error { return ErrExcessiveAliases }

// CheckAliases is [AliasCounter.Add] for a single text.
func CheckAliases(file string, text []byte) error { return new(AliasCounter).Add(file, text) }

// AliasCounter adds up the expanded size of the aliases in several texts, and never expands them itself. Its zero value is ready.
type AliasCounter struct{ nodes, bytes int }

// Add counts the aliases of a text, and returns an [*AliasError] if the total is
// then over the limits. It ignores invalid YAML, which the caller's parser reports.
func (c *AliasCounter) Add(file string, text []byte) error {
	if !mayHaveAlias(text) {
		return nil
	}
	for offset, document := range ValidDocuments(text) {
		if alias := c.findExcess(document, 0); alias != nil {
			return &AliasError{File: file, Line: offset + alias.Line}
		}
	}
	return nil
}

// findExcess counts the aliases at or under n, and returns the one that goes over the limits, if any.
func (c *AliasCounter) findExcess(n *yaml.Node, depth int) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		c.count(n, depth)
		if c.exceeded() {
			return n
		}
	}
	for _, child := range n.Content {
		if alias := c.findExcess(child, depth+1); alias != nil {
			return alias
		}
	}
	return nil
}

// count adds the size of a node as it would be written out, indented. It stops
// once a limit is exceeded, so an alias inside its own anchor ends too.
func (c *AliasCounter) count(n *yaml.Node, depth int) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	c.nodes++
	c.bytes += 2*depth + len(n.Value) + len(n.HeadComment) + len(n.LineComment) + len(n.FootComment)
	for _, child := range n.Content {
		if c.exceeded() {
			return
		}
		c.count(child, depth+1)
	}
}

func (c *AliasCounter) exceeded() bool { return c.nodes > maxAliasNodes || c.bytes > maxAliasBytes }

var (
	anchorName = regexp.MustCompile(`&[\w-]+`)
	aliasName  = regexp.MustCompile(`\*[\w-]+`)
)

// mayHaveAlias is a cheap test that avoids parsing most texts twice, which matters
// for a repository's large index.
func mayHaveAlias(text []byte) bool {
	anchors := map[string]bool{}
	for _, anchor := range anchorName.FindAll(text, -1) {
		anchors[string(anchor[1:])] = true
	}
	for _, alias := range aliasName.FindAll(text, -1) {
		if anchors[string(alias[1:])] {
			return true
		}
	}
	return bytes.IndexByte(text, 0) >= 0 // the patterns cannot read UTF-16
}

var separator = regexp.MustCompile(`\n---[\s#]`)

// ValidDocuments yields each document that parses, with the number to add to its
// nodes' lines. As in kustomize, an error in one document does not hide the next.
func ValidDocuments(text []byte) iter.Seq2[int, *yaml.Node] {
	return func(yield func(int, *yaml.Node) bool) {
		for offset, rest := 0, text; len(rest) > 0; {
			piece := rest
			if match := separator.FindIndex(rest); match != nil {
				piece = rest[:match[0]+1]
			}
			decoder := yaml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(piece, []byte("---"))))
			for document := new(yaml.Node); decoder.Decode(document) == nil; document = new(yaml.Node) {
				if !yield(offset, document) {
					return
				}
			}
			offset, rest = offset+bytes.Count(piece, []byte("\n")), rest[len(piece):]
		}
	}
}
