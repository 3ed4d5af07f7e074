package source

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/spelling"
	"github.com/decklog/decklog/daemon/internal/yamlalias"
)

// settingsFormats are the extensions under which Zarf and UDS CLI have looked for their settings.
// Those that [ReadSettings] refuses are looked for too, and so are those that editors give, so that such a file is never passed over.
var settingsFormats = strings.Fields(`json toml yaml yml properties props prop hcl tfvars dotenv env ini
	jsonc json5 conf config cfg xml txt json.txt toml.txt yaml.txt yml.txt`)

// FindSettings returns the file of settings that a tool, "zarf" or "uds", would read, or "". That is the one which
// $TOOL_CONFIG names, or else TOOL-config.EXTENSION in the working directory or in ~/.TOOL. The null device names none.
// A file that the tool would pass over, as it has no extension or is the second in its folder, is an error.
func FindSettings(tool string) (string, error) {
	variable := strings.ToUpper(tool) + "_CONFIG"
	if file := os.Getenv(variable); file == os.DevNull {
		return "", nil
	} else if file != "" {
		return file, nil
	}
	files := settingsIn(".", tool)
	if home, err := os.UserHomeDir(); len(files) == 0 && err == nil {
		files = settingsIn(filepath.Join(home, "."+tool), tool)
	}
	switch {
	case len(files) == 0:
		return "", nil
	case len(files) > 1:
		return "", fmt.Errorf("only one of %s can count; keep one, or name it in %s", strings.Join(files, " and "), variable)
	case filepath.Ext(files[0]) == "":
		return "", fmt.Errorf("%s has no extension to tell its format; add .toml, .yaml or .json to its name", files[0])
	}
	return files[0], nil
}

// settingsIn lists the files in one folder that are named as a tool's settings, in any case.
func settingsIn(dir, tool string) (files []string) {
	entries, _ := os.ReadDir(dir) // few have ~/.zarf
	for _, e := range entries {
		name, format, _ := strings.Cut(strings.ToLower(e.Name()), ".")
		if name == tool+"-config" && (format == "" && !e.IsDir() || slices.Contains(settingsFormats, format)) {
			files = append(files, filepath.Join(dir, e.Name()))
		}
	}
	return files
}

// ReadSettings returns the mapping in a file of TOML, YAML or JSON, however that was saved. Each scalar is as
// it was spelt, and no alias, merge key or repeated key is left. Its errors quote no value.
func ReadSettings(file string) (*yaml.Node, error) {
	at := position{file: file}
	text, err := readText(file, at)
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	switch strings.ToLower(filepath.Ext(file)) {
	case ".toml":
		root, err = parseTOML(file, text)
	case ".yaml", ".yml", ".json", "": // a pipeline's secret file has no extension
		root, err = parseOneDocument(file, text)
	default:
		return nil, at.errorf("decklog reads settings only in TOML, YAML and JSON; convert the file, and give it that extension")
	}
	switch {
	case err != nil:
		return nil, err
	case root == nil:
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case root.Kind != yaml.MappingNode:
		return nil, position{file, root.Line}.errorf(`the file is not a mapping; write "key: value" lines, with a space after the colon`)
	}
	if space, found := findNoBreakSpace(file, text); found {
		return nil, space.errorf("%s", noBreakSpaceAdvice)
	}
	return (&decoder{file: file}).writtenOut(root)
}

// parseOneDocument returns the root of the only document with content in a text, or nil.
func parseOneDocument(file string, text []byte) (*yaml.Node, error) {
	roots, err := parseYAML(file, text)
	if err != nil {
		return nil, err
	}
	switch roots = slices.DeleteFunc(roots, isNull); len(roots) {
	case 0:
		return nil, nil
	case 1:
		return roots[0], yamlalias.Check(file, text)
	default:
		return nil, position{file, roots[1].Line}.errorf("a second document starts here; keep one in the file")
	}
}

// writtenOut returns a copy of a node with its aliases and merge keys applied. The aliases must have been checked for cycles.
func (d *decoder) writtenOut(n *yaml.Node) (*yaml.Node, error) {
	out := *resolveAlias(n)
	if n.Kind == yaml.AliasNode {
		out.Anchor = ""
	}
	content := out.Content
	if out.Kind == yaml.MappingNode {
		pairs, err := d.pairs(&out, 0)
		if err != nil {
			return nil, err
		}
		content = nil
		for _, p := range pairs {
			content = append(content, textNode(p.key, p.line), p.value)
		}
	}
	out.Content = nil
	for _, child := range content {
		written, err := d.writtenOut(child)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, written)
	}
	return &out, nil
}

func textNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line}
}

// Entries yields the keys and values of a mapping that [ReadSettings] has returned, or of one within it.
func Entries(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for entry := range slices.Chunk(mapping.Content, 2) {
			if !yield(entry[0], entry[1]) {
				return
			}
		}
	}
}

// MappingOf returns a mapping of one entry.
func MappingOf(key string, line int, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Line: line, Content: []*yaml.Node{textNode(key, line), value}}
}

// IsHolder reports whether an unknown key only holds something for use elsewhere: it starts with x-,
// or it has an anchor and does not look like one of the known keys.
func IsHolder(key string, value *yaml.Node, known []string) bool {
	return strings.HasPrefix(key, "x-") || value.Anchor != "" && spelling.Nearest(key, known) == ""
}
