package compare

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// usualKeys are the fields by which Kubernetes tells apart the items of most of its lists.
var usualKeys = []string{"name", "mountPath", "containerPort", "port"}

// ownValue is the key of a list whose items are plain values, and which the server treats as a set.
const ownValue = "."

// listKeys returns, by the name of a list, the key that the server has for it. It is nil where there is no live object to tell.
type listKeys func() map[string]string

// keysOf returns the keys that a live object's managed fields show. It reads those only if it is asked.
func keysOf(live *unstructured.Unstructured) listKeys {
	if live == nil {
		return nil
	}
	return sync.OnceValue(func() map[string]string {
		keys := map[string]string{}
		for _, entry := range orEmpty[[]any](orEmpty[Fields](live.Object["metadata"])["managedFields"]) {
			findKeys(orEmpty[Fields](orEmpty[Fields](entry)["fieldsV1"]), "", keys)
		}
		return keys
	})
}

// findKeys notes the keys in a set of managed fields, where an item is spelt k:{"id":1} or v:"value". Of several fields, it takes the first.
func findKeys(set Fields, name string, keys map[string]string) {
	for element, inner := range set {
		if key, isItem := strings.CutPrefix(element, `k:{"`); isItem {
			keys[name], _, _ = strings.Cut(key, `"`)
		} else if strings.HasPrefix(element, "v:") {
			keys[name] = ownValue
		}
		findKeys(orEmpty[Fields](inner), strings.TrimPrefix(element, "f:"), keys)
	}
}

// of returns the field that tells apart the items of each version of a list. Failing a usual one, items go by
// the server's key or else their names, and where those repeat, by their order. It returns "" for any other list.
func (k listKeys) of(name string, versions ...[]any) string {
	inAll := func(holds func(string, []any) bool, key string) bool {
		return !slices.ContainsFunc(versions, func(items []any) bool { return !holds(key, items) })
	}
	for _, key := range usualKeys {
		if inAll(tellsApart, key) {
			return key
		}
	}
	if k != nil && k()[name] != "" && inAll(isInEach, k()[name]) {
		return k()[name]
	}
	if inAll(isInEach, "name") {
		return "name"
	}
	return ""
}

func isInEach(key string, items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool { return keyOf(item, key) == "" })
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
	if key != ownValue {
		item = orEmpty[Fields](item)[key]
	}
	switch id := item.(type) {
	case string:
		return id
	case int64:
		return strconv.FormatInt(id, 10)
	}
	return ""
}
