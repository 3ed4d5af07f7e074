package source

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the root of each document in text. Its errors quote none of the text.
func parseYAML(file string, text []byte) ([]*yaml.Node, error) {
	roots, err := parseDocuments(text)
	if err == nil {
		return roots, nil
	}
	at := findFault(file, text, err, func(text []byte) error {
		_, err := parseDocuments(text)
		return err
	})
	// The parser's complaints are fixed sentences, all but the one about anchors.
	cause := parserPrefix.ReplaceAllString(err.Error(), "")
	if strings.HasPrefix(cause, "unknown anchor") {
		return nil, at.errorf("broken YAML: an alias has no anchor; define the anchor above, or quote a value that starts with *")
	}
	return nil, at.errorf("broken YAML: %s; check the indentation (spaces, not tabs), quotes and brackets here", cause)
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

func parseDocuments(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// checkData reports what Helm cannot read although it is well-formed YAML.
// read's own error may quote the text, so it is left out.
func checkData(file string, text []byte, read func([]byte) error) error {
	if err := read(text); err != nil {
		return findFault(file, text, err, read).errorf(
			"broken YAML: a key or value that JSON cannot hold; quote anything that starts with {{, ! or a dot")
	}
	return nil
}

// findFault returns the first line with which parse fails as it does on the
// whole text. The parsers themselves name no line, or that of the enclosing block.
func findFault(file string, text []byte, fault error, parse func([]byte) error) position {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return position{file, 1 + sort.Search(len(ends), func(i int) bool {
		err := parse(text[:ends[i]])
		return err != nil && err.Error() == fault.Error()
	})}
}

// outline is the top level of a document: enough to tell what the document is.
type outline struct {
	position
	pairs []pair
}

// topLevel outlines a document. One that is not a mapping has no keys.
func topLevel(file string, root *yaml.Node) (top outline, err error) {
	top.position = position{file, root.Line}
	if root.Kind == yaml.MappingNode {
		d := decoder{file: file}
		top.pairs, err = d.pairs(root, nil)
	}
	return top, err
}

// peek returns the text and position of a key, or the document's position if it has no such key.
func (o outline) peek(key string) (string, position) {
	for _, p := range o.pairs {
		if p.key == key && !isNull(p.value) {
			return follow(p.value).Value, position{o.file, p.line}
		}
	}
	return "", o.position
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// follow returns the node that an alias stands for, and any other node itself.
func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
