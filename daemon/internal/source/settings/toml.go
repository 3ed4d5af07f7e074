package settings

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
)

// parseTOML returns a file's settings as one mapping, whose keys have dots between their levels.
// It walks the parser's tree, since decoding would turn 1.10 into 1.1.
func parseTOML(file string, text []byte) (*yaml.Node, error) {
	// Decoding finds what parsing does not, such as a repeated key. Its errors may quote the file.
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		at := diag.Position{File: file}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			at.Line, _ = located.Position()
		}
		return nil, at.Errorf("broken TOML; %s", tomlAdvice(yamldoc.LineAt(text, at.Line)))
	}
	var p tomlParser
	p.Reset(text)
	root, table := &yaml.Node{Kind: yaml.MappingNode}, ""
	for p.NextExpression() {
		if e := p.Expression(); e.Kind == unstable.KeyValue {
			root.Content = append(root.Content, p.entry(table, e)...)
		} else {
			table = p.key("", e).Value + "."
		}
	}
	return root, nil
}

func tomlAdvice(line string) string {
	switch {
	case strings.Contains(line, "\u00a0"):
		return "type the line's spaces again, as one is a no-break space (U+00A0)"
	case strings.HasPrefix(line, "```"):
		return yamldoc.SyntaxAdvice(line)
	default:
		return "check the quotes and brackets, and that no key or table comes twice"
	}
}

type tomlParser struct{ unstable.Parser }

func (p *tomlParser) key(prefix string, n *unstable.Node) *yaml.Node {
	var parts []string
	line := 0
	for part := n.Key(); part.Next(); {
		parts, line = append(parts, string(part.Node().Data)), p.Shape(part.Node().Raw).Start.Line
	}
	return yamldoc.TextNode(prefix+strings.Join(parts, "."), line)
}

func (p *tomlParser) entry(prefix string, n *unstable.Node) []*yaml.Node {
	key := p.key(prefix, n)
	return []*yaml.Node{key, p.value(n.Value(), key.Line)}
}

func (p *tomlParser) value(n *unstable.Node, line int) *yaml.Node {
	if n.Kind != unstable.Array && n.Kind != unstable.InlineTable {
		return yamldoc.TextNode(string(n.Data), line)
	}
	out := &yaml.Node{Kind: yaml.SequenceNode, Line: line}
	if n.Kind == unstable.InlineTable {
		out.Kind = yaml.MappingNode
	}
	for child := n.Children(); child.Next(); {
		if out.Kind == yaml.MappingNode {
			out.Content = append(out.Content, p.entry("", child.Node())...)
		} else {
			out.Content = append(out.Content, p.value(child.Node(), line))
		}
	}
	return out
}
