// Package omitted finds where a variable that nobody has given would replace what is deployed. Nothing stores
// a deploy's variables, so a marker is put in the variable's place, and shows where to look in the last revision.
// Of secrets, the names are on record, and so one is missed wherever it would land.
package omitted

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var marker = regexp.MustCompile(`omittedx([0-9a-f]+)x([0-9a-f]*)x`)

// Marker returns a word that stands for a variable, and for the text that a deploy has instead of its value.
func Marker(name, instead string) string { return fmt.Sprintf("omittedx%xx%xx", name, instead) }

// Tree is decoded YAML: a chart's values, or an object.
type Tree = map[string]any

// Error tells of a value that would be replaced. It holds no part of the value.
type Error struct{ Variable, Path string }

func (e *Error) Error() string {
	return fmt.Sprintf("variable %s is not given, and so the deployed value at %s would be lost; give --set %[1]s=VALUE, even if the new value is empty or the default",
		e.Variable, e.Path)
}

// Check returns an [*Error] for the first marker at whose place next has what stands instead of the variable,
// and live has something else. marked is next as it would be with markers.
func Check(marked, next, live Tree) error {
	markedTexts, nextTexts, liveTexts := flatten(marked), flatten(next), flatten(live)
	for _, path := range slices.Sorted(maps.Keys(markedTexts)) {
		text := string(markedTexts[path])
		was, will := string(liveTexts[path]), string(nextTexts[path])
		if was == "" || was == blank || was == will {
			continue
		}
		for _, match := range marker.FindAllStringSubmatchIndex(text, -1) {
			// The place is known by its line up to the marker, since the rest of a text may change for other reasons.
			lineStart := fill(text[strings.LastIndexByte(text[:match[0]], '\n'):match[0]])
			restOfLine := text[match[1] : match[1]+strings.IndexByte(text[match[1]:], '\n')+1]
			unset := lineStart + fill(text[match[0]:match[1]]) + fill(restOfLine)[:1]
			isSet := !strings.Contains(was, unset) && strings.Contains(was, lineStart)
			if isSet && (will == "" || strings.Contains(will, unset)) {
				name, _ := hex.DecodeString(text[match[2]:match[3]]) // Marker has encoded it
				return &Error{Variable: string(name), Path: path}
			}
		}
	}
	return nil
}

// fill replaces each marker with the text that stands instead of its variable.
func fill(text string) string {
	return marker.ReplaceAllStringFunc(text, func(word string) string {
		instead, _ := hex.DecodeString(marker.FindStringSubmatch(word)[2]) // as above
		return string(instead)
	})
}

// texts holds the leaves of a tree by their paths. Each starts and ends with a newline.
type texts map[string][]byte

const blank = "\n\n"

func flatten(tree Tree) texts {
	all := texts{}
	for key, value := range tree {
		all.add(key, value)
	}
	return all
}

// add knows the items of a list by their names, and else not apart, since their order may change.
// A map or a list counts as a text too, as one variable may stand for all of it.
func (all texts) add(path string, value any) {
	const nested = "(nested)"
	text := ""
	switch value := value.(type) {
	case nil:
	case Tree:
		for key, inner := range value {
			text = nested
			all.add(path+"."+key, inner)
		}
	case []any:
		for _, item := range value {
			fields, _ := item.(Tree)
			name, _ := fields["name"].(string)
			text = nested
			all.add(path+"["+name+"]", item)
		}
	default:
		text = strings.TrimRight(fmt.Sprint(value), "\n")
	}
	all[path] = fmt.Appendf(bytes.TrimSuffix(all[path], []byte("\n")), "\n%s\n", text)
}
