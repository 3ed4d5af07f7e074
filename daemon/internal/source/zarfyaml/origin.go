package zarfyaml

import (
	"fmt"

	"github.com/decklog/decklog/daemon/internal/source/diag"
)

// Origin says where a mapping and its keys were written. The decoder fills it
// in for every struct that embeds it.
type Origin struct {
	diag.Position `json:"-"`
	// keys holds the position of each key, and of each list item as "key[index]".
	// After an import they may lie in several files.
	keys map[string]diag.Position
}

// hasOrigin is implemented by every struct that embeds an origin.
type hasOrigin interface{ originPointer() *Origin }

func (o *Origin) originPointer() *Origin { return o }

// At returns the position of a key, or of the mapping if the key was left out.
func (o Origin) At(key string) diag.Position {
	if at, ok := o.keys[key]; ok {
		return at
	}
	return o.Position
}

// SetPosition records that a key's value now comes from another position.
func (o *Origin) SetPosition(key string, at diag.Position) {
	if o.keys == nil {
		o.keys = map[string]diag.Position{}
	}
	o.keys[key] = at
}

// AtItem returns the position of an item of the list under key.
func (o Origin) AtItem(key string, index int) diag.Position { return o.At(itemKey(key, index)) }

func itemKey(key string, index int) string { return fmt.Sprintf("%s[%d]", key, index) }

// Override sets the field under key to a value from another mapping, unless it is empty.
func (o *Origin) Override(key string, field *string, from Origin, value string) {
	if value != "" {
		*field = value
		o.SetPosition(key, from.At(key))
	}
}

// Extend appends to the list under key the items from another mapping.
func (o *Origin) Extend(key string, list *[]string, from Origin, items []string) {
	for i, item := range items {
		o.Add(key, list, item, from.AtItem(key, i))
	}
}

// Add appends to the list under key an item that was written elsewhere.
func (o *Origin) Add(key string, list *[]string, item string, at diag.Position) {
	o.SetPosition(itemKey(key, len(*list)), at)
	*list = append(*list, item)
}

// FileRef is a path, and the place that names it.
type FileRef struct {
	Path string
	From diag.Position
}
