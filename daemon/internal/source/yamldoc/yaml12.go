package yamldoc

import (
	"encoding/json"
	"slices"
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
	value, err := decode(expanded)
	if err != nil {
		return nil, err
	}
	_, err = json.Marshal(value)
	return value, err
}

// decode returns the value of an expanded node. It gives the library only scalars, since that compares each key of a mapping with every other.
func decode(n *yaml.Node) (value any, err error) {
	switch {
	case n.Kind == yaml.DocumentNode && len(n.Content) == 1:
		return decode(n.Content[0])
	case n.Kind == yaml.MappingNode:
		entries := make(map[string]any, len(n.Content)/2)
		for pair := range slices.Chunk(n.Content, 2) {
			if entries[pair[0].Value], err = decode(pair[1]); err != nil {
				return nil, err
			}
		}
		return entries, nil
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			if items[i], err = decode(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case n.Kind == yaml.ScalarNode && n.Tag == "!!str":
		return n.Value, nil
	}
	err = n.Decode(&value)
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
