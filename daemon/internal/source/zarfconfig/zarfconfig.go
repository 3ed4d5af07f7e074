// Package zarfconfig reads Zarf's file of settings. Unlike Zarf, it keeps each
// text and the case of each name as typed, and refuses what it does not understand.
package zarfconfig

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/settings"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

// Config is a zarf-config file. Its keys are in lower case, with dots between the levels.
type Config struct {
	// File is empty if there is none.
	File string
	// Texts holds each key's text, or those of its list.
	Texts map[string][]string
	// Mappings holds the entries of the keys that have some.
	Mappings map[string]map[string]string
}

// Find reads the file that Zarf would. Without one, it returns the zero Config. Its errors quote no value.
// A misspelt variable that would stand for one of the file's keys is an error too.
func Find() (Config, error) {
	if err := checkEnvironment(os.Environ()); err != nil {
		return Config{}, err
	}
	file, err := settings.Find("zarf")
	if file == "" {
		return Config{}, err
	}
	return read(file)
}

// levelSeparator joins the levels of the file's keys. With a dot, a.b would replace b in a unnoticed.
const levelSeparator = "\x00"

func read(file string) (Config, error) {
	root, err := settings.Read(file)
	if err != nil {
		return Config{}, err
	}
	k := koanf.New(levelSeparator)
	if err := k.Load(confmap.Provider(tree("", root), ""), nil); err != nil {
		return Config{}, err
	}
	c := Config{File: file, Texts: map[string][]string{}, Mappings: map[string]map[string]string{}}
	all := k.All()
	byLine := func(a, b string) int { return all[a].(setting).Line - all[b].(setting).Line }
	for _, path := range slices.SortedStableFunc(slices.Values(k.Keys()), byLine) {
		s := all[path].(setting)
		if err := c.add("", strings.ReplaceAll(path, levelSeparator, "."), s.Value); err != nil {
			return Config{}, diag.Position{File: file, Line: s.Line}.Errorf("%w", err)
		}
	}
	return c, nil
}

// setting is a value as it was typed. Koanf's own parsers would turn 1.10 into 1.1, and keep no line.
type setting struct {
	Value *yaml.Node
	Line  int
}

// tree returns the settings in a mapping, without the keys that only hold something for use elsewhere.
// The section's key ends in a dot, unless it is the top.
func tree(section string, mapping *yaml.Node) map[string]any {
	known, entries := keysBelow(section), map[string]any{}
	for key, value := range settings.Entries(mapping) {
		name := strings.ToLower(key.Value)
		switch {
		case len(known) > 0 && !strings.Contains(name, ".") && settings.IsHolder(name, value, known):
		case value.Kind == yaml.MappingNode && len(value.Content) > 0:
			entries[key.Value] = tree(section+name+".", value)
		default:
			entries[key.Value] = setting{value, key.Line}
		}
	}
	return entries
}

// add takes the value at a path below a section.
func (c Config) add(section, path string, value *yaml.Node) error {
	name, below, nested := strings.Cut(path, ".")
	name = strings.ToLower(name)
	key, known := section+name, keysBelow(section)
	isMapping := nested || value.Kind == yaml.MappingNode
	switch {
	case strings.HasPrefix(name, "x-"), slices.Contains(idleKeys, key):
		return nil
	case !slices.Contains(known, name):
		return fmt.Errorf("unknown key %q; %s", key, spelling.Suggest(name, known))
	case !nested && yamldoc.IsNull(value):
		return nil
	case slices.Contains(textKeys, key), key == Features && !isMapping:
		return c.addTexts(key, isMapping, value)
	case !isMapping:
		return fmt.Errorf("%s is not a mapping of names to values; write it as one", key)
	case !nested: // the mapping is empty
		return nil
	case slices.Contains(mappingKeys, key):
		return c.addEntry(key, below, value)
	default:
		return c.add(key+".", below, value)
	}
}

func (c Config) addTexts(key string, isMapping bool, value *yaml.Node) error {
	if _, repeated := c.Texts[key]; repeated {
		return fmt.Errorf("%s is set twice; keep one of the two", key)
	}
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	if isMapping || slices.ContainsFunc(items, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode || yamldoc.IsNull(item) }) {
		return fmt.Errorf("%s is not a text or a list of texts; write it as one", key)
	}
	for _, item := range items {
		c.Texts[key] = append(c.Texts[key], item.Value)
	}
	return nil
}

// addEntry adds to a key's mapping. Only the names of values have several levels, and a case that counts.
func (c Config) addEntry(key, name string, value *yaml.Node) error {
	if key == Variables || key == Tokens {
		name = strings.ToUpper(name)
	}
	if c.Mappings[key] == nil {
		c.Mappings[key] = map[string]string{}
	}
	hasLevels := key == Values || key == RemovalValues
	switch _, repeated := c.Mappings[key][name]; {
	case yamldoc.IsNull(value), hasLevels && value.Kind == yaml.MappingNode: // a null, or an empty mapping, sets nothing
	case value.Kind != yaml.ScalarNode, !hasLevels && strings.Contains(name, "."):
		return fmt.Errorf("%s in %s is a list or a mapping; put it in quotes to give it as text", name, key)
	case repeated:
		return fmt.Errorf("%s in %s is set twice; keep one of the two", name, key)
	default:
		c.Mappings[key][name] = value.Value
	}
	return nil
}
