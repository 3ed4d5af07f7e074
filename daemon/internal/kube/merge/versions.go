package merge

import (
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

// converted returns what an earlier write gave an object, in the API version and the namespace of this one.
// Only the server can convert a field that has moved, so that takes its live value.
func (r Request) converted(earlier *unstructured.Unstructured) *unstructured.Unstructured {
	namespace := compare.Difference{Path: compare.Path{{Name: "metadata"}, {Name: "namespace"}}}
	if r.Want.GetNamespace() != "" {
		namespace.After = r.Want.GetNamespace()
	}
	changes := []compare.Difference{{Path: compare.Path{{Name: "apiVersion"}}, After: r.Want.GetAPIVersion()}, namespace}
	var index compare.Index
	for _, moved := range movedFields[r.Want.GetAPIVersion()] {
		_, wasSet := index.At(earlier.Object, moved.from)
		if live, isSet := index.At(r.Live.Object, moved.to); wasSet && isSet && earlier.GetAPIVersion() != r.Want.GetAPIVersion() {
			changes = append(changes, compare.Difference{Path: moved.from}, compare.Difference{Path: moved.to, After: live})
		}
	}
	return patched(earlier, changes)
}
