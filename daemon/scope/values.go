package scope

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Values are a package's or a chart's values. They have no fixed schema.
// Only [MergeInto] and [FillIn] modify an argument, but a result may share maps with one.
type Values = map[string]any

// CloneValues returns a copy of values that shares no mapping or list with them.
func CloneValues(values Values) Values {
	clone := maps.Clone(values)
	for key, value := range clone {
		clone[key] = cloneValue(value)
	}
	return clone
}

func cloneValue(value any) any {
	switch value := value.(type) {
	case Values:
		return CloneValues(value)
	case []any:
		clone := slices.Clone(value)
		for i, item := range clone {
			clone[i] = cloneValue(item)
		}
		return clone
	default:
		return value
	}
}

// Merge returns base overridden by over: maps are merged, and all else is
// replaced. A null stays, since to Helm it means that a default is to be dropped.
func Merge(base, over Values) Values {
	merged := make(Values, max(len(base), len(over)))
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

// MergeInto is [Merge] in place, which spares a copy of base each time that many are merged. base takes over the maps
// of over, so it may share none with anything else that is still in use.
func MergeInto(base, over Values) {
	for key, value := range over {
		old, wasMap := base[key].(Values)
		if next, isMap := value.(Values); wasMap && isMap && old != nil {
			MergeInto(old, next)
		} else {
			base[key] = value
		}
	}
}

// FillIn gives base a copy of each value of defaults that it lacks, at any depth. base is as for [MergeInto].
func FillIn(base, defaults Values) {
	for key, value := range defaults {
		old, has := base[key]
		inner, _ := old.(Values)
		if next, isMap := value.(Values); inner != nil && isMap {
			FillIn(inner, next)
		} else if !has {
			base[key] = cloneValue(value)
		}
	}
}

// At returns the value at a path such as .web.replicas. The path "." is the top level.
func At(values Values, path string) (value any, found bool) {
	key, rest, nested := splitPath(path)
	if key == "" {
		return values, !nested
	}
	value, found = values[key]
	if !nested {
		return value, found
	}
	inner, _ := value.(Values)
	return At(inner, rest)
}

// With returns a copy of values with value set at a path. For the path ".", value
// must be a map, whose keys replace those of the top level.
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
		if err != nil {
			return nil, err
		}
		next[key] = inner
	default:
		next[key] = value
	}
	return next, nil
}

// Without returns a copy of values without the one at a path.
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
