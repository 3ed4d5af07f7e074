package helm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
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

func outputOf(rel *release.Release) (all output) {
	add := func(manifest string, isHook bool) {
		parsed, err := parse(manifest)
		if err != nil {
			all = append(all, manifest)
		}
		for _, d := range parsed {
			if isHook {
				d.SetName("") // it may hold the revision's number
			}
			dropVersionMarks(d.Object)
			text, _ := json.Marshal(d.Object) // it was read as JSON
			all = append(all, string(text))
		}
	}
	add(rel.Manifest, false)
	for _, hook := range rel.Hooks {
		if countEvents(hook, laterEvents...) > 0 {
			add(hook.Manifest, true)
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
	case fields:
		maps.DeleteFunc(child(part, "metadata", "labels"), func(name string, _ any) bool { return slices.Contains(versionLabels, name) })
		maps.DeleteFunc(child(part, "metadata", "annotations"), func(name string, _ any) bool { return strings.HasPrefix(name, checksumPrefix) })
		for _, inner := range part {
			dropVersionMarks(inner)
		}
	}
}

// mentionsMore reports whether a word is in one output more often than in another.
func (o output) mentionsMore(word string, other output) bool {
	return word != "" && strings.Count(strings.Join(o, "\n"), word) > strings.Count(strings.Join(other, "\n"), word)
}
