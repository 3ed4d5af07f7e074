package diffview

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

// spell spells a value as YAML, but a text as it is unless it would pass for another value. endsLine is set for a text that ends with a newline.
func spell(raw json.RawMessage) (lines []string, endsLine bool) {
	if raw == nil {
		return nil, false
	}
	var text string
	if json.Unmarshal(raw, &text) != nil || text == "" || json.Valid([]byte(text)) && !strings.Contains(text, "\n") {
		encoded, _ := yaml.JSONToYAML(raw) // it is JSON
		return strings.Split(strings.TrimSuffix(string(encoded), "\n"), "\n"), false
	}
	text, endsLine = strings.CutSuffix(text, "\n")
	return strings.Split(text, "\n"), endsLine
}

// distinctLines spells the two values of a field. It quotes the lines that differ only in characters that do not show.
func distinctLines(rawBefore, rawAfter json.RawMessage) (before, after []string) {
	before, beforeEndsLine := spell(rawBefore)
	after, afterEndsLine := spell(rawAfter)
	if before == nil || after == nil {
		return before, after
	}
	if beforeEndsLine && !afterEndsLine {
		before[len(before)-1] += "\n"
	} else if afterEndsLine && !beforeEndsLine {
		after[len(after)-1] += "\n"
	}
	look := visiblePart
	if len(before) > 1 || len(after) > 1 {
		look = indentedPart
	}
	was, is := spellings(before, look), spellings(after, look)
	for _, lines := range [][]string{before, after} {
		for i, line := range lines {
			old, now := was[look(line)], is[look(line)]
			if old != nil && now != nil && !old.Equal(now) || strings.HasSuffix(line, "\n") {
				lines[i] = strconv.Quote(line)
			}
		}
	}
	return before, after
}

// spellings groups the lines that look alike.
func spellings(lines []string, look func(string) string) map[string]sets.Set[string] {
	groups := map[string]sets.Set[string]{}
	for _, line := range lines {
		part := look(line)
		if groups[part] == nil {
			groups[part] = sets.New[string]()
		}
		groups[part].Insert(line)
	}
	return groups
}

func visiblePart(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, line)
}

// indentedPart is [visiblePart] for a line among others, where its indentation shows.
func indentedPart(line string) string {
	line = strings.TrimRightFunc(line, unicode.IsSpace)
	text := strings.TrimLeft(line, " ")
	return line[:len(line)-len(text)] + visiblePart(text)
}
