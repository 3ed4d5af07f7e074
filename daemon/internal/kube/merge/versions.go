package merge

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// movedField is a field that another API version of its kind shows elsewhere.
type movedField struct{ from, to compare.Path }

var (
	metricsPath   = compare.Path{{Name: "spec"}, {Name: "metrics"}}
	behaviorPath  = compare.Path{{Name: "spec"}, {Name: "behavior"}}
	cpuTargetPath = compare.Path{{Name: "spec"}, {Name: "targetCPUUtilizationPercentage"}}
)

// movedFields holds those by the API version that shows them. The autoscaler is the only
// built-in kind whose served versions differ in shape; its first keeps in annotations what it has no field for.
var movedFields = map[string][]movedField{
	"autoscaling/v1": {
		{metricsPath, cpuTargetPath},
		{metricsPath, annotationPath("autoscaling.alpha.kubernetes.io/metrics")},
		{behaviorPath, annotationPath("autoscaling.alpha.kubernetes.io/behavior")},
	},
	"autoscaling/v2": {{cpuTargetPath, metricsPath}},
}

func annotationPath(name string) compare.Path {
	return compare.Path{{Name: "metadata"}, {Name: "annotations"}, {Name: name}}
}

// isMoved reports whether a path is where an object's API version shows a field of another.
func isMoved(obj *unstructured.Unstructured, path compare.Path) bool {
	return slices.ContainsFunc(movedFields[obj.GetAPIVersion()], func(moved movedField) bool { return slices.Equal(moved.to, path) })
}

// ownersInOtherVersion returns those who have set a field under the name that another API version has for it.
func ownersInOtherVersion(live *unstructured.Unstructured, path compare.Path) (owners []compare.Owner) {
	for _, moved := range movedFields[live.GetAPIVersion()] {
		if len(path) < len(moved.to) || !slices.Equal(path[:len(moved.to)], moved.to) {
			continue
		}
		withField := patched(live, []compare.Difference{{Path: moved.from, After: true}}) // only a field that is there has owners
		for _, owner := range compare.OwnersOf(withField).Of(moved.from) {
			if owner.APIVersion != live.GetAPIVersion() {
				owners = append(owners, compare.Owner{ManagedFieldsEntry: owner.ManagedFieldsEntry, Share: compare.Whole})
			}
		}
	}
	return owners
}

// converted returns what an earlier write gave an object, in the API version and the namespace of this one. Only
// the server can convert a field that has moved, so that takes its live value, unless somebody has edited it.
func (r Request) converted(earlier *unstructured.Unstructured, editors Editors) *unstructured.Unstructured {
	namespace := compare.Difference{Path: compare.Path{{Name: "metadata"}, {Name: "namespace"}}}
	if r.Want.GetNamespace() != "" {
		namespace.After = r.Want.GetNamespace()
	}
	changes := []compare.Difference{{Path: compare.Path{{Name: "apiVersion"}}, After: r.Want.GetAPIVersion()}, namespace}
	if earlier.GetAPIVersion() == r.Want.GetAPIVersion() {
		return patched(earlier, changes)
	}
	var index compare.Index
	for _, moved := range movedFields[r.Want.GetAPIVersion()] {
		_, wasSet := index.At(earlier.Object, moved.from)
		live, isSet := index.At(r.Live.Object, moved.to)
		if wasSet && isSet && editors.Last(moved.to).Manager == "" {
			changes = append(changes, compare.Difference{Path: moved.from}, compare.Difference{Path: moved.to, After: live})
		}
	}
	return patched(earlier, changes)
}
