// Package settings finds and reads the files in which Zarf and UDS CLI keep a user's settings.
package settings

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

// formats are the extensions under which Zarf and UDS CLI have looked for their settings.
// Those that [Read] refuses are looked for too, and so are those that editors give, so that such a file is never passed over.
var formats = strings.Fields(`json toml yaml yml properties props prop hcl tfvars dotenv env ini
	jsonc json5 conf config cfg xml txt json.txt toml.txt yaml.txt yml.txt`)

// Find returns the file of settings that a tool, "zarf" or "uds", would read, or "". That is the one which
// $TOOL_CONFIG names, or else TOOL-config.EXTENSION in the working directory or in ~/.TOOL. The null device names none.
// A file that the tool would pass over, as it has no extension or is the second in its folder, is an error.
func Find(tool string) (string, error) {
	variable := strings.ToUpper(tool) + "_CONFIG"
	if file := os.Getenv(variable); file == os.DevNull {
		return "", nil
	} else if file != "" {
		return file, nil
	}
	files := In(".", tool)
	if home, err := os.UserHomeDir(); len(files) == 0 && err == nil {
		files = In(filepath.Join(home, "."+tool), tool)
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

// In lists the files in one folder that are named as a tool's settings, in any case.
func In(dir, tool string) (files []string) {
	entries, _ := os.ReadDir(dir) // few have ~/.zarf
	for _, e := range entries {
		name, format, _ := strings.Cut(strings.ToLower(e.Name()), ".")
		if name == tool+"-config" && (format == "" && !e.IsDir() || slices.Contains(formats, format)) {
			files = append(files, filepath.Join(dir, e.Name()))
		}
	}
	return files
}

// Read returns the mapping in a file of TOML, YAML or JSON, however that was saved. Each scalar is as
// it was spelt, and no alias, merge key or repeated key is left. Its errors quote no value.
func Read(file string) (*yaml.Node, error) {
	at := diag.Position{File: file}
	text, err := localfile.ReadText(file, at)
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	switch strings.ToLower(filepath.Ext(file)) {
	case ".toml":
		root, err = parseTOML(file, text)
	case ".yaml", ".yml", ".json", "": // a pipeline's secret file has no extension
		root, err = yamldoc.ParseOne(file, text)
	default:
		return nil, at.Errorf("decklog reads settings only in TOML, YAML and JSON; convert the file, and give it that extension")
	}
	switch {
	case err != nil:
		return nil, err
	case root == nil:
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case root.Kind != yaml.MappingNode:
		return nil, diag.Position{File: file, Line: root.Line}.Errorf(`the file is not a mapping; write "key: value" lines, with a space after the colon`)
	}
	if space, found := yamldoc.FindNoBreakSpace(file, text); found {
		return nil, space.Errorf("%s", yamldoc.NoBreakSpaceAdvice)
	}
	return (&yamldoc.Walker{File: file}).Expand(root)
}

// Entries yields the keys and values of a mapping that [Read] has returned, or of one within it.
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
	return &yaml.Node{Kind: yaml.MappingNode, Line: line, Content: []*yaml.Node{yamldoc.TextNode(key, line), value}}
}

// IsHolder reports whether an unknown key only holds something for use elsewhere: it starts with x-,
// or it has an anchor and does not look like one of the known keys.
func IsHolder(key string, value *yaml.Node, known []string) bool {
	return strings.HasPrefix(key, "x-") || value.Anchor != "" && spelling.Nearest(key, known) == ""
}
