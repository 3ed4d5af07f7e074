// Package zarfconfig reads Zarf's file of settings. Unlike Zarf, it keeps each
// text and the case of each name as typed, and refuses what it does not understand.
package zarfconfig

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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
	c := Config{File: file}
	root, err := settings.Read(c.File)
	if err != nil {
		return c, err
	}
	c.Texts, c.Mappings = map[string][]string{}, map[string]map[string]string{}
	return c, c.addSection("", root)
}

// addSection takes the entries of a mapping. The section's key ends in a dot, unless it is the top.
func (c Config) addSection(section string, mapping *yaml.Node) error {
	for key, value := range settings.Entries(mapping) {
		// As in Zarf, a key may have several levels.
		name, rest, nested := strings.Cut(key.Value, ".")
		if nested {
			value = settings.MappingOf(rest, key.Line, value)
		}
		if err := c.add(section, strings.ToLower(name), key.Line, value); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) add(section, name string, line int, value *yaml.Node) error {
	key, known, isMapping := section+name, keysBelow(section), value.Kind == yaml.MappingNode
	switch {
	case settings.IsHolder(name, value, known):
		return nil
	case !slices.Contains(known, name):
		return c.errorf(line, "unknown key %q; %s", key, spelling.Suggest(name, known))
	case slices.Contains(idleKeys, key), yamldoc.IsNull(value):
		return nil
	case slices.Contains(textKeys, key), key == Features && !isMapping:
		return c.addTexts(key, line, value)
	case !isMapping:
		return c.errorf(line, "%s is not a mapping of names to values; write it as one", key)
	case slices.Contains(mappingKeys, key):
		return c.addEntries(key, "", value)
	default:
		return c.addSection(key+".", value)
	}
}

func (c Config) addTexts(key string, line int, value *yaml.Node) error {
	if _, repeated := c.Texts[key]; repeated {
		return c.errorf(line, "%s is set twice; keep one of the two", key)
	}
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		if item.Kind != yaml.ScalarNode || yamldoc.IsNull(item) {
			return c.errorf(line, "%s is not a text or a list of texts; write it as one", key)
		}
		c.Texts[key] = append(c.Texts[key], item.Value)
	}
	return nil
}

// addEntries adds to a key's mapping, with a prefix before each name.
func (c Config) addEntries(key, prefix string, mapping *yaml.Node) error {
	if c.Mappings[key] == nil {
		c.Mappings[key] = map[string]string{}
	}
	for name, value := range settings.Entries(mapping) {
		if err := c.addEntry(key, prefix+name.Value, name.Line, value); err != nil {
			return err
		}
	}
	return nil
}

// addEntry adds to a key's mapping. Only the names of values have several levels, and a case that counts.
func (c Config) addEntry(key, name string, line int, value *yaml.Node) error {
	if key == Variables || key == Tokens {
		name = strings.ToUpper(name)
	}
	hasLevels := key == Values || key == RemovalValues
	switch _, repeated := c.Mappings[key][name]; {
	case yamldoc.IsNull(value):
	case value.Kind == yaml.MappingNode && hasLevels:
		return c.addEntries(key, name+".", value)
	case value.Kind != yaml.ScalarNode, !hasLevels && strings.Contains(name, "."):
		return c.errorf(line, "%s in %s is a list or a mapping; put it in quotes to give it as text", name, key)
	case repeated:
		return c.errorf(line, "%s in %s is set twice; keep one of the two", name, key)
	default:
		c.Mappings[key][name] = value.Value
	}
	return nil
}

func (c Config) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", c.File, line, fmt.Sprintf(format, args...))
}
