package merge

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// serversMetadata is what the server fills in. A chart has it if it repeats an object that was exported or looked up.
var serversMetadata = []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"}

// Clean returns an object as a fresh install takes it, in a form that means the same in a later write.
// That is [ForCreate], where a Secret's stringData has also become data, since the server forgets which keys came that way.
func Clean(obj *unstructured.Unstructured) *unstructured.Unstructured {
	return ForCreate(compare.WithData(obj))
}

// ForCreate returns an object without the server's metadata and, for a built-in kind, without null fields, which a write would take for
// orders to remove what others have set. In a custom resource, null may be a value. A Secret keeps its stringData: Helm and Zarf
// would take a password that only the install has out of the data that a chart owns.
func ForCreate(obj *unstructured.Unstructured) *unstructured.Unstructured {
	metadata, _ := obj.Object["metadata"].(Fields)
	for _, name := range serversMetadata {
		if _, isSet := metadata[name]; isSet {
			obj = patched(obj, []compare.Difference{{Path: compare.Path{{Name: "metadata"}, {Name: name}}}})
		}
	}
	if !scheme.Scheme.Recognizes(obj.GroupVersionKind()) {
		return obj
	}
	nulls := findNulls(obj.Object, nil)
	if len(nulls) == 0 {
		return obj
	}
	stored := compare.AsStored(obj.Object, obj.GroupVersionKind())
	var index compare.Index
	for i, null := range nulls {
		// A null entry in a map of texts or of bytes is an empty one.
		value, isStored := index.At(stored, null.Path)
		if text, isText := value.(string); isText || isStored && null.Path.Under("data", "binaryData") {
			nulls[i].After = text
		}
	}
	return patched(obj, nulls)
}

// findNulls returns the removal of each null field within a value.
func findNulls(value any, path compare.Path) (nulls []compare.Difference) {
	switch value := value.(type) {
	case Fields:
		for name, field := range value {
			if field == nil {
				nulls = append(nulls, compare.Difference{Path: path.Child(name)})
			} else {
				nulls = append(nulls, findNulls(field, append(path, compare.Element{Name: name}))...)
			}
		}
	case []any:
		for i, item := range value {
			nulls = append(nulls, findNulls(item, append(path, compare.Element{InList: true, Index: i}))...)
		}
	}
	return nulls
}
