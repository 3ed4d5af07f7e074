package yamldoc

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode12 returns the value of a document as Zarf reads package values, by the rules of YAML 1.2: unlike in Helm's
// values, yes and off are strings, and whole numbers are integers. JSON can hold the result. The errors may quote the document.
func Decode12(document *yaml.Node) (any, error) {
	if alias := new(AliasCounter).findExcess(document, 0); alias != nil {
		return nil, &AliasError{Line: alias.Line}
	}
	expanded, err := (&Walker{KeepLast: true}).Expand(document)
	if err != nil {
		return nil, err
	}
	keepAsText(expanded)
	var value any
	if err := expanded.Decode(&value); err != nil {
		return nil, err
	}
	_, err = json.Marshal(value)
	return value, err
}

// keepAsText marks as strings what the library would read as another type and Zarf
// does not: dates, and numbers such as 12e3, which may be a commit.
func keepAsText(n *yaml.Node) {
	for _, child := range n.Content {
		keepAsText(child)
	}
	tag := n.ShortTag()
	misread := tag == "!!timestamp" || tag == "!!float" && !strings.Contains(n.Value, ".")
	if misread && n.Style&yaml.TaggedStyle == 0 {
		n.Tag = "!!str"
	}
}
