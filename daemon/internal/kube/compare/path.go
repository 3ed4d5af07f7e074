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
		case step.Key == ownValue: // the value may have to be masked
			text = append(text, "[]"...)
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

// FieldName returns the name of the field that the path leads to, or of the list whose item it leads to.
func (p Path) FieldName() string {
	for _, step := range slices.Backward(p) {
		if !step.InList {
			return step.Name
		}
	}
	return ""
}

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
