package history

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
)

// versionLabels only tell which version of a chart has made an object. Older charts use the last.
var versionLabels = []string{"helm.sh/chart", "app.kubernetes.io/version", "chart"}

// checksumPrefix starts the annotations by which a chart restarts pods when another of its objects changes, if only in a version label.
const checksumPrefix = "checksum/"

// laterEvents are those at which the hooks of a revision that a rollback returns to can run.
var laterEvents = []release.HookEvent{release.HookPreRollback, release.HookPostRollback, release.HookPreDelete, release.HookPostDelete}

// output is what returning to a revision would bring back: its objects, and the hooks that could still run. It
// has each as JSON, in sorted order, without version labels and checksums, and without the name of a hook.
type output []string

func outputOf(r *Revision) (all output) {
	add := func(text string, objects manifest.Manifest, isHook bool) {
		if objects.Err != nil {
			all = append(all, text)
		}
		for _, d := range objects.Documents() {
			if isHook {
				d.SetName("") // it may hold the revision's number
			}
			dropVersionMarks(d.Object)
			text, _ := json.Marshal(d.Object) // it was read as JSON
			all = append(all, string(text))
		}
	}
	add(r.Manifest, r.Objects(), false)
	for _, hook := range r.Hooks {
		if CountEvents(hook, laterEvents...) > 0 {
			add(hook.Manifest, r.ObjectsOf(hook), true)
		}
	}
	slices.Sort(all)
	return all
}

// dropVersionMarks takes the version labels and the checksums out of an object and the templates in it. Selectors keep theirs.
func dropVersionMarks(part any) {
	switch part := part.(type) {
	case []any:
		for _, item := range part {
			dropVersionMarks(item)
		}
	case object.Fields:
		maps.DeleteFunc(object.Child(part, "metadata", "labels"), func(name string, _ any) bool { return slices.Contains(versionLabels, name) })
		maps.DeleteFunc(object.Child(part, "metadata", "annotations"), func(name string, _ any) bool { return strings.HasPrefix(name, checksumPrefix) })
		for _, inner := range part {
			dropVersionMarks(inner)
		}
	}
}

// mentionsMore reports whether a word is in one output more often than in another.
func (o output) mentionsMore(word string, other output) bool {
	return word != "" && strings.Count(strings.Join(o, "\n"), word) > strings.Count(strings.Join(other, "\n"), word)
}
