package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Path leads to a field, as in spec.containers[name=web].image.
type Path []Element

// Element is a field by its Name or, in a list, the item whose Key has the value Name, or else the one at Index.
type Element struct {
	InList    bool
	Key, Name string
	Index     int
}

func (p Path) String() string {
	text := make([]byte, 0, 128)
	for _, step := range p {
		switch {
		case step.Key != "":
			text = fmt.Appendf(text, "[%s=%s]", step.Key, step.Name)
		case step.InList:
			text = fmt.Appendf(text, "[%d]", step.Index)
		case isPlainName(step.Name):
			text = append(append(text, '.'), step.Name...)
		default:
			text = append(strconv.AppendQuote(append(text, '['), step.Name), ']')
		}
	}
	return strings.TrimPrefix(string(text), ".")
}

// isPlainName reports whether a name needs no quotes in a path.
func isPlainName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}

// Under reports whether the path is one that a pattern spells, or leads through one. A * in a pattern stands for any text.
func (p Path) Under(patterns ...string) bool {
	if len(patterns) == 0 {
		return false
	}
	text := p.String() + "."
	return slices.ContainsFunc(patterns, func(pattern string) bool { return startsLike(text, pattern+".") || startsLike(text, pattern+"[") })
}

// startsLike reports whether a text starts with what a pattern spells.
func startsLike(text, pattern string) bool {
	start, parts, _ := strings.Cut(pattern, "*")
	text, found := strings.CutPrefix(text, start)
	for part := range strings.SplitSeq(parts, "*") {
		if found {
			_, text, found = strings.Cut(text, part)
		}
	}
	return found
}

// listKeys are the fields by which Kubernetes tells apart the items of its lists.
var listKeys = []string{"name", "mountPath", "containerPort", "port"}

// listKey returns the field that tells apart the items of each version of a list, or "".
func listKey(versions ...[]any) string {
	for _, key := range listKeys {
		if !slices.ContainsFunc(versions, func(items []any) bool { return !tellsApart(key, items) }) {
			return key
		}
	}
	return ""
}

func tellsApart(key string, items []any) bool {
	return len(items) == 0 || keyOf(items[0], key) != "" && len(byKey(items, key)) == len(items)
}

func byKey(items []any, key string) Fields {
	index := make(Fields, len(items))
	for _, item := range items {
		if id := keyOf(item, key); id != "" {
			index[id] = item
		}
	}
	return index
}

func keyOf(item any, key string) string {
	switch id := orEmpty[Fields](item)[key].(type) {
	case string:
		return id
	case int64:
		return strconv.FormatInt(id, 10)
	}
	return ""
}

func allMaps(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool { return orEmpty[Fields](item) == nil })
}
