package compare

import (
	"slices"
	"strconv"

	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Index finds fields in objects. It goes through each list once for each key, however many of the list's items are asked
// for. The objects' lists, and the keys of their items, must not change while it is in use. Its zero value is ready.
type Index struct {
	places map[keyedList]map[string][]int
}

// keyedList is a list with items, as one of their fields tells them apart.
type keyedList struct {
	first  *any
	length int
	key    string
}

// placesBy returns where a list's items stand, by the value of a field. Those without one are under "".
func (x *Index) placesBy(items []any, key string) map[string][]int {
	if len(items) == 0 {
		return nil
	}
	list := keyedList{&items[0], len(items), key}
	if places, known := x.places[list]; known {
		return places
	}
	places := make(map[string][]int, len(items))
	for i, item := range items {
		id := keyOf(item, key)
		places[id] = append(places[id], i)
	}
	if x.places == nil {
		x.places = map[keyedList]map[string][]int{}
	}
	x.places[list] = places
	return places
}

// At returns the value at a path in another, and whether there is one, even if that is null.
func (x *Index) At(parent any, path Path) (_ any, found bool) {
	for _, step := range path {
		if step.InList {
			items := orEmpty[[]any](parent)
			i := x.placeOf(items, step)
			if i < 0 {
				return nil, false
			}
			parent = items[i]
		} else if parent, found = orEmpty[Fields](parent)[step.Name]; !found {
			return nil, false
		}
	}
	return parent, true
}

// placeOf returns the place of a step's item in a list, or -1.
func (x *Index) placeOf(items []any, step Element) int {
	if step.Key == "" && step.Index < len(items) {
		return step.Index
	}
	if step.Key != "" {
		if places := x.placesBy(items, step.Key)[step.Name]; step.Index < len(places) {
			return places[step.Index]
		}
	}
	return -1
}

// WithKey returns, in order, the places of a list's items that have a key as managed fields spell it.
// A part of the key that an item leaves to the server's default matches.
func (x *Index) WithKey(items []any, key value.FieldList) []int {
	if len(key) == 0 {
		return nil
	}
	places := x.placesBy(items, key[0].Name)
	candidates := slices.Concat(places[idOf(key[0].Value)], places[""])
	slices.Sort(candidates)
	return slices.DeleteFunc(slices.Compact(candidates), func(i int) bool {
		item := orEmpty[Fields](items[i])
		return slices.ContainsFunc(key, func(part value.Field) bool {
			return item[part.Name] != nil && !value.Equals(value.NewValueInterface(item[part.Name]), part.Value)
		})
	})
}

// idOf spells a part of a key as [keyOf] does.
func idOf(part value.Value) string {
	switch {
	case part.IsString():
		return part.AsString()
	case part.IsInt():
		return strconv.FormatInt(part.AsInt(), 10)
	case part.IsFloat():
		return strconv.FormatFloat(part.AsFloat(), 'f', -1, 64)
	}
	return ""
}
