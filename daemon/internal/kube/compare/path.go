package compare

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path leads to a field, as in spec.containers[name=web].image.
type Path []Element

// Element is a field by its Name or, in a list, the item whose Key has the value Name, or else the one at Index.
type Element struct {
	InList    bool
	Key, Name string
	Index     int
}

func (p Path) with(step Element) Path { return append(slices.Clip(p), step) }

var plainName = regexp.MustCompile(`^[\w-]+$`)

func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		switch {
		case step.Key != "":
			fmt.Fprintf(&text, "[%s=%s]", step.Key, step.Name)
		case step.InList:
			fmt.Fprintf(&text, "[%d]", step.Index)
		case plainName.MatchString(step.Name):
			text.WriteString("." + step.Name)
		default:
			text.WriteString("[" + strconv.Quote(step.Name) + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// Under reports whether the path is one that a pattern spells, or leads through one. A * in a pattern stands for any text.
func (p Path) Under(patterns ...string) bool {
	text := p.String()
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := regexp.MatchString(`^`+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`)+`($|[.\[])`, text)
		return matched
	})
}

// In returns the value at the path, and whether there is one, even if that is null.
func (p Path) In(value any) (_ any, found bool) {
	for _, step := range p {
		if step.InList {
			items := orEmpty[[]any](value)
			i := step.find(items)
			if i < 0 {
				return nil, false
			}
			value = items[i]
		} else if value, found = orEmpty[Fields](value)[step.Name]; !found {
			return nil, false
		}
	}
	return value, true
}

// Set returns a copy of parent that has a value at the path or, for nil, none.
func (p Path) Set(parent, value any) any {
	if len(p) == 0 {
		return value
	}
	step, rest := p[0], p[1:]
	if !step.InList {
		fields := omit(orEmpty[Fields](parent), step.Name)
		if inner := rest.Set(orEmpty[Fields](parent)[step.Name], value); inner != nil {
			fields[step.Name] = inner
		}
		return fields
	}
	items := slices.Clone(orEmpty[[]any](parent))
	switch i := step.find(items); {
	case i >= 0 && len(rest) == 0 && value == nil:
		return slices.Delete(items, i, i+1)
	case i >= 0:
		items[i] = rest.Set(items[i], value)
	case len(rest) == 0 && value != nil:
		return append(items, value)
	}
	return items
}

// find returns the place of the step's item in a list, or -1.
func (s Element) find(items []any) int {
	switch {
	case s.Key != "":
		return slices.IndexFunc(items, func(item any) bool { return keyOf(item, s.Key) == s.Name })
	case s.Index < len(items):
		return s.Index
	}
	return -1
}

// listKeys are the fields by which Kubernetes tells apart the items of its lists.
var listKeys = []string{"name", "mountPath", "containerPort", "port"}

// listKey returns the field that tells apart the items of each version of a list, or "".
func listKey(versions ...[]any) string {
	for _, key := range listKeys {
		if !slices.ContainsFunc(versions, func(items []any) bool { return len(byKey(items, key)) < len(items) }) {
			return key
		}
	}
	return ""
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
