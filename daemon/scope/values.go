package scope

import (
	"fmt"
	"maps"
	"strings"
)

// Values are a package's or a chart's values. Only their author knows their
// shape. The functions on them change no argument, and may share parts of one.
type Values = map[string]any

// Merge lays one set of values over another: maps merge, and all else is
// replaced. A null stays, since to Helm it means that a default is to be dropped.
func Merge(base, over Values) Values {
	merged := Values{}
	maps.Copy(merged, base)
	for key, value := range over {
		old, wasMap := merged[key].(Values)
		if next, isMap := value.(Values); wasMap && isMap {
			value = Merge(old, next)
		}
		merged[key] = value
	}
	return merged
}

// At returns the value at a path such as .web.replicas. The path "." is the top level.
func At(values Values, path string) (value any, found bool) {
	key, rest, nested := splitPath(path)
	if key == "" {
		return values, !nested
	}
	if value, found = values[key]; !nested {
		return value, found
	}
	inner, _ := value.(Values)
	return At(inner, rest)
}

// With returns values with one more at a path. A map at the path "." is laid over the top level.
func With(values Values, path string, value any) (Values, error) {
	next := Merge(values, nil)
	key, rest, nested := splitPath(path)
	switch top, isMap := value.(Values); {
	case key == "" && (nested || !isMap):
		return nil, fmt.Errorf("the path %q names no key, so its value must be a map", path)
	case key == "":
		maps.Copy(next, top)
	case nested:
		inner, _ := next[key].(Values)
		inner, err := With(inner, rest, value)
		if next[key] = inner; err != nil {
			return nil, err
		}
	default:
		next[key] = value
	}
	return next, nil
}

// Without returns values less the one at a path, if there is one.
func Without(values Values, path string) Values {
	next := Merge(values, nil)
	key, rest, nested := splitPath(path)
	if !nested {
		delete(next, key)
	} else if inner, isMap := next[key].(Values); isMap {
		next[key] = Without(inner, rest)
	}
	return next
}

func splitPath(path string) (key, rest string, nested bool) {
	return strings.Cut(strings.TrimPrefix(path, "."), ".")
}
