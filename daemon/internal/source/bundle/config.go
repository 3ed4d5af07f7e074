package bundle

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/settings"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

// Config is a uds-config.yaml. The zero value is an empty one.
type Config struct {
	// File is where it was read from.
	File   string
	Shared Variables
	// Variables goes by the package's name, in lower case.
	Variables map[string]Variables
	Options   ConfigOptions
}

// ConfigOptions are those of UDS CLI's options that bear on a deploy.
type ConfigOptions struct {
	Architecture string
	Insecure     bool
	TempDir      string
}

var (
	// Retries are accepted, and left to --retries.
	sections = []string{"options", "retries", "shared", "variables"}
	options  = strings.Fields(`architecture confirm insecure log_level no_color no_log_file no_progress oci_concurrency
		publish_force_upload skip_signature_validation tmp_dir uds_cache`)
)

// FindConfig reads the file that UDS CLI would: the one that UDS_CONFIG names, or else
// uds-config.yaml in the working directory or in ~/.uds. Its errors quote no value.
func FindConfig() (Config, error) {
	file, err := settings.Find("uds")
	c := Config{File: file, Shared: Variables{}, Variables: map[string]Variables{}}
	if file == "" {
		return c, err
	}
	root, err := settings.Read(c.File)
	if err == nil {
		err = c.each(root, "the file", c.readSection)
	}
	return c, err
}

// each calls read for the entries of a mapping that are not null, with their keys in lower case.
func (c *Config) each(mapping *yaml.Node, what string, read func(key string, line int, value *yaml.Node) error) error {
	if mapping.Kind != yaml.MappingNode {
		return c.errorf(mapping.Line, `%s is not a mapping; write "name: value" lines below it`, what)
	}
	seen := map[string]bool{}
	for key, value := range settings.Entries(mapping) {
		name := strings.ToLower(key.Value)
		if seen[name] {
			return c.errorf(key.Line, "%s is set twice, as case does not count; keep one of the two", key.Value)
		}
		if seen[name] = true; value.ShortTag() == "!!null" {
			continue
		}
		if err := read(name, key.Line, value); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) readSection(key string, line int, value *yaml.Node) error {
	// In TOML, the keys of a table come with its name before them.
	if section, rest, nested := strings.Cut(key, "."); nested {
		key, value = section, settings.MappingOf(rest, line, value)
	}
	switch {
	case key == "options":
		return c.each(value, key, c.readOption)
	case key == "shared":
		return c.readVariables(value, key, c.Shared)
	case key == "variables":
		return c.each(value, key, func(pkg string, _ int, value *yaml.Node) error {
			c.Variables[pkg] = Variables{}
			return c.readVariables(value, "variables."+pkg+", which is for a package,", c.Variables[pkg])
		})
	case key == "retries", settings.IsHolder(key, value, sections):
		return nil
	default:
		return c.errorf(line, "unknown key %q; %s", key, spelling.Suggest(key, sections))
	}
}

func (c *Config) readOption(key string, line int, value *yaml.Node) (err error) {
	switch {
	case !slices.Contains(options, key):
		return c.errorf(line, "unknown option %q; %s", key, spelling.Suggest(key, options))
	case value.Kind != yaml.ScalarNode:
		return c.errorf(line, "option %s is a list or a mapping; give it one value", key)
	case key == "architecture":
		c.Options.Architecture = value.Value
	case key == "tmp_dir":
		c.Options.TempDir = value.Value
	case key == "insecure":
		if c.Options.Insecure, err = strconv.ParseBool(value.Value); err != nil {
			return c.errorf(line, "option insecure has the wrong type; write true or false")
		}
	}
	return nil
}

func (c *Config) readVariables(mapping *yaml.Node, what string, into Variables) error {
	return c.each(mapping, what, func(name string, _ int, node *yaml.Node) (err error) {
		value := Text(node.Value)
		if node.Kind != yaml.ScalarNode {
			value.JSON, err = json.Marshal(asTyped(node))
		}
		into.set(name, value)
		return err
	})
}

// asTyped returns the data in a node. A number that would be printed otherwise than it was typed, such as 1.10 or 010, stays text.
func asTyped(n *yaml.Node) any {
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		number, err := strconv.ParseFloat(n.Value, 64)
		if err == nil && strconv.FormatFloat(number, 'f', -1, 64) == n.Value {
			return json.Number(n.Value)
		}
	}
	switch n.Kind {
	case yaml.MappingNode:
		entries := map[string]any{}
		for key, value := range settings.Entries(n) {
			entries[key.Value] = asTyped(value)
		}
		return entries
	case yaml.SequenceNode:
		items := []any{}
		for _, item := range n.Content {
			items = append(items, asTyped(item))
		}
		return items
	default:
		return n.Value
	}
}

func (c *Config) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", c.File, line, fmt.Sprintf(format, args...))
}

// Environment returns the variables that an environment sets as UDS_NAME.
func Environment(env []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range env {
		if assignment, ok := strings.CutPrefix(entry, "UDS_"); ok {
			name, value, _ := strings.Cut(assignment, "=")
			variables[name] = value
		}
	}
	return variables
}
