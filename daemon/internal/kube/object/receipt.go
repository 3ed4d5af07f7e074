package object

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/events"
)

// Receipt returns a short digest of what a manager wants of a target, and of the state in which its object was last seen, less
// the status. It is empty if there is no object, or its write has kept a field. While the receipt is the one from just after an apply, another would change nothing.
func (t *Target) Receipt(manager string) string {
	if t.Seen == nil || t.Kept {
		return ""
	}
	// The generation stands for all but the metadata and the status. A kind without one goes by its resource version.
	metadata := maps.Clone(Child(t.Seen.Object, "metadata"))
	if t.Seen.GetGeneration() > 0 {
		delete(metadata, "resourceVersion")
	}
	managers, _ := metadata["managedFields"].([]any)
	metadata["managedFields"] = slices.DeleteFunc(slices.Clone(managers), func(entry any) bool {
		fields, _ := entry.(Fields)
		return fields["subresource"] == "status"
	})
	text, _ := json.Marshal([]Fields{merge.Clean(t.Want).Object, metadata}) // both were decoded from JSON
	return events.Hash(append(text, manager...))[:16]
}
