package spelling

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Tree is decoded YAML, such as a chart's values.
type Tree = map[string]any

// UnknownKey is a key of some given values, in a map that is known without it.
type UnknownKey struct {
	// Parent is the map's path, with a dot after each key.
	Parent, Name string
	// siblings are the map's known keys that are not given.
	siblings Choices
	// isPath is set if the name, split at its dots, leads to a known value.
	isPath bool
}

// UnknownKeys lists the given keys that a tree lacks, but none below those.
func UnknownKeys(given, known Tree) []UnknownKey { return unknownKeys(given, known, "") }

func unknownKeys(given, known Tree, parent string) (unknown []UnknownKey) {
	siblings := sync.OnceValue(func() Choices { return AmongMissing(slices.Sorted(maps.Keys(known)), given) })
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, isKnown := known[name]
		if !isKnown {
			unknown = append(unknown, UnknownKey{parent, name, siblings(), hasPath(known, name)})
			continue
		}
		if innerGiven, isMap := given[name].(Tree); isMap {
			innerKnown, _ := value.(Tree)
			unknown = append(unknown, unknownKeys(innerGiven, innerKnown, parent+name+".")...)
		}
	}
	return unknown
}

func hasPath(tree Tree, path string) bool {
	key, rest, nested := strings.Cut(path, ".")
	value, found := tree[key]
	inner, _ := value.(Tree)
	return found && (!nested || hasPath(inner, rest))
}

func (k UnknownKey) String() string { return k.Parent + k.Name }

// Hint says what the key was meant to be, or returns "" if it does not look like a mistake. misspelt is [Choices.NearMiss] or [Choices.Slip].
func (k UnknownKey) Hint(misspelt func(Choices, string) string) string {
	if k.isPath {
		return "a dot in a file's key does not start a level, so nest the keys"
	}
	if meant := misspelt(k.siblings, k.Name); meant != "" {
		return fmt.Sprintf("did you mean %q?", k.Parent+meant)
	}
	return ""
}

// IsNamedIn reports whether a template, a schema or a commented default among some texts has the key.
func (k UnknownKey) IsNamedIn(texts [][]byte) bool {
	pattern := `[."]%[1]s\b|\b%[1]s:`
	if k.isPath { // after a dot, it is the path
		pattern = `"%[1]s"|\b%[1]s:`
	}
	name := strings.ToValidUTF8(k.Name, "")
	naming := regexp.MustCompile(fmt.Sprintf(pattern, regexp.QuoteMeta(name)))
	// The pattern is far slower than a search, and a chart has megabytes of text.
	return slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(text, []byte(name)) && naming.Match(text) })
}
