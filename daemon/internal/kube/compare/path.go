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
// Beside a Key, Index counts the earlier items with the same value, as of a variable that is set twice.
type Element struct {
	InList    bool
	Key, Name string
	Index     int
}

func (p Path) String() string {
	text := make([]byte, 0, 128)
	for _, step := range p {
		switch {
		case step.Key != "" && step.Index > 0:
			text = fmt.Appendf(text, "[%s=%s#%d]", step.Key, step.Name, step.Index+1)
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

// Parent returns the path without its last step.
func (p Path) Parent() Path { return slices.Clip(p[:len(p)-1]) }

// Last returns the step that [Path.Parent] leaves out.
func (p Path) Last() Element { return p[len(p)-1] }

// Child returns the path to a field of the map that p leads to.
func (p Path) Child(name string) Path { return append(slices.Clip(p), Element{Name: name}) }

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
var listKeys = []string{"name", "mountPath", "containerPort", "port", "ip"}

// listKey returns the field that tells apart the items of each version of a list. Failing that, items that
// all have names go by those and their order. It returns "" for any other list.
func listKey(versions ...[]any) string {
	for _, key := range listKeys {
		if !slices.ContainsFunc(versions, func(items []any) bool { return !tellsApart(key, items) }) {
			return key
		}
	}
	isNameless := func(item any) bool { return keyOf(item, "name") == "" }
	if slices.ContainsFunc(versions, func(items []any) bool { return slices.ContainsFunc(items, isNameless) }) {
		return ""
	}
	return "name"
}

func tellsApart(key string, items []any) bool {
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		id := keyOf(item, key)
		if id == "" || seen[id] {
			return false
		}
		seen[id] = true
	}
	return true
}

// byKey returns the steps that lead to a list's items, in their order, and the item at each.
func byKey(items []any, key string) (steps []Element, at map[Element]any) {
	steps = make([]Element, len(items))
	at = make(map[Element]any, len(items))
	earlier := make(map[string]int, len(items))
	for i, item := range items {
		id := keyOf(item, key)
		steps[i] = Element{InList: true, Key: key, Name: id, Index: earlier[id]}
		at[steps[i]] = item
		earlier[id]++
	}
	return steps, at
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
