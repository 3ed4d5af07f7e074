package manifest

import (
	"regexp"
	"strings"
	"unicode"

	yamlv3 "go.yaml.in/yaml/v3"
)

// KeepLastLines returns a template's output in such a form that a block scalar which ends a document keeps its last line as
// it is. A manifest trims each document and ends it with a newline, which would add one to that line, or take spaces from it.
func KeepLastLines(output string) string {
	const separator = "\n---"
	documents := strings.Split(output, separator)
	for i, document := range documents {
		documents[i] = keepLastLine(document, i < len(documents)-1)
	}
	return strings.Join(documents, separator)
}

// blockHeader matches the end of a line that starts a block scalar with a final newline. It captures all but the plus sign.
var blockHeader = regexp.MustCompile(`([|>][1-9]?)\+?([1-9]?(?:\s+#.*|\s*))$`)

// keepLastLine takes one document. followed is set if a newline and another document come after it.
func keepLastLine(document string, followed bool) string {
	content := strings.TrimRightFunc(document, unicode.IsSpace)
	spaces, _, hasNewline := strings.Cut(document[len(content):], "\n")
	spaces = strings.TrimSuffix(spaces, "\r")
	hasNewline = hasNewline || followed
	if hasNewline && spaces == "" || !strings.ContainsAny(content, "|>") {
		return document
	}
	lines := strings.Split(content+spaces, "\n")
	start := startOfLastScalar(content)
	if start == 0 || start > len(lines) {
		return document
	}
	if !hasNewline {
		lines[start-1] = blockHeader.ReplaceAllString(lines[start-1], "$1-$2")
	}
	if spaces != "" {
		lines = append(lines, "...")
	}
	return strings.Join(lines, "\n")
}

// startOfLastScalar returns the number of the line that starts the block scalar in which a document ends, or 0 if there is none.
func startOfLastScalar(document string) int {
	node := &yamlv3.Node{}
	if err := yamlv3.Unmarshal([]byte(document), node); err != nil {
		return 0 // whoever reads the document reports that
	}
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	// A scalar that has its newline is followed by a comment.
	if node.Style&(yamlv3.LiteralStyle|yamlv3.FoldedStyle) == 0 || strings.HasSuffix(node.Value, "\n") {
		return 0
	}
	return node.Line
}
