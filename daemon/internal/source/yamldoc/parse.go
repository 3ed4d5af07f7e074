package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/diag"
)

// Parse returns the root of each document that has content. Its errors quote none of the text.
func Parse(file string, text []byte) ([]*yaml.Node, error) {
	roots, err := Roots(text)
	if err == nil {
		return roots, nil
	}
	at := findErrorLine(file, text, err, func(text []byte) error {
		_, err := Roots(text)
		return err
	})
	if space, found := FindNoBreakSpace(file, text); found && space.Line <= at.Line {
		return nil, space.Errorf("broken YAML: %s", NoBreakSpaceAdvice)
	}
	// The parser's messages quote no input, except the one about an unknown anchor.
	cause := parserPrefix.ReplaceAllString(err.Error(), "")
	if strings.HasPrefix(cause, "unknown anchor") {
		return nil, at.Errorf("broken YAML: an alias has no anchor; define the anchor above, or quote a value that starts with *")
	}
	return nil, at.Errorf("broken YAML: %s; %s", cause, SyntaxAdvice(LineAt(text, at.Line)))
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// SyntaxAdvice says what to try for a line that does not parse.
func SyntaxAdvice(line string) string {
	line = strings.TrimLeft(line, " ")
	switch {
	case strings.HasPrefix(line, "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence around the text"
	default:
		return "check the indentation, quotes and brackets here and on the line above"
	}
}

// LineAt returns the line of a number, which starts at 1, or "".
func LineAt(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return string(line)
		}
	}
	return ""
}

// NoBreakSpaceAdvice is the message for what [FindNoBreakSpace] finds.
const NoBreakSpaceAdvice = "a no-break space (U+00A0) stands where YAML needs a plain one; type the line's spaces again"

var noBreakSpace = regexp.MustCompile(`(?m)^ *(-|(- +)?[\w./-]+:)?\x{A0}`)

// FindNoBreakSpace finds a U+00A0 in the indentation or after a key. Pasting from
// a web page leaves them, and YAML does not treat them as white space.
func FindNoBreakSpace(file string, text []byte) (diag.Position, bool) {
	match := noBreakSpace.FindIndex(text)
	if match == nil {
		return diag.Position{}, false
	}
	return diag.PositionOf(file, text, match[0]), true
}

// Roots is [Parse] with the parser's own error, which may quote the text.
func Roots(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return slices.DeleteFunc(roots, IsNull), nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// CheckData returns an error for well-formed YAML that Helm cannot read.
// read's own error may quote the text, so it is left out.
func CheckData(file string, text []byte, read func([]byte) error) error {
	if err := CheckAliases(file, text); err != nil {
		return err
	}
	err := read(text)
	if err == nil {
		return nil
	}
	at := findErrorLine(file, text, err, read)
	if strings.HasSuffix(err.Error(), "excessive aliasing") {
		return at.Errorf("YAML aliases stand for nearly all of the document, which Helm refuses; use fewer of them")
	}
	return at.Errorf("broken YAML: a key or value that JSON cannot hold; quote anything that starts with {{, ! or a dot")
}

// findErrorLine returns the last line of the shortest prefix of text on which parse fails
// with the same error. The parsers report no line, or that of the enclosing block.
func findErrorLine(file string, text []byte, parseErr error, parse func([]byte) error) diag.Position {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return diag.Position{File: file, Line: 1 + sort.Search(len(ends), func(i int) bool {
		err := parse(text[:ends[i]])
		return err != nil && err.Error() == parseErr.Error()
	})}
}

// IsNull reports whether a node is null or empty.
func IsNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// Resolve returns the node that an alias stands for, and any other node itself.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// ParseOne returns the root of the only document with content in a text, or nil.
func ParseOne(file string, text []byte) (*yaml.Node, error) {
	roots, err := Parse(file, text)
	if err != nil {
		return nil, err
	}
	switch len(roots) {
	case 0:
		return nil, nil
	case 1:
		return roots[0], CheckAliases(file, text)
	default:
		return nil, diag.Position{File: file, Line: roots[1].Line}.Errorf("a second document starts here; keep one in the file")
	}
}

// Mappings returns the documents of a values file that have content. Each is a mapping.
func Mappings(file string, text []byte) ([]*yaml.Node, error) {
	roots, err := Parse(file, text)
	if err != nil {
		return nil, err
	}
	for i, root := range roots {
		if root.Kind == yaml.MappingNode {
			continue
		}
		what := "file"
		if i > 0 {
			what = "document"
		}
		return nil, diag.Position{File: file, Line: root.Line}.Errorf(`the %s is not a mapping; write "key: value" lines, with a space after the colon`, what)
	}
	return roots, nil
}

// WarnOfNoBreakSpace warns if [FindNoBreakSpace] finds one.
func WarnOfNoBreakSpace(file string, text []byte, warnings *diag.Warnings) {
	if at, found := FindNoBreakSpace(file, text); found {
		warnings.Addf(at, "%s", NoBreakSpaceAdvice)
	}
}
