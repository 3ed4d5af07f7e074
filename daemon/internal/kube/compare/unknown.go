package compare

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
)

// WithUnknowns marks the fields of an object that only the deploy will tell.
func WithUnknowns(obj *unstructured.Unstructured, varying []Difference) *unstructured.Unstructured {
	marks := make([]Difference, len(varying))
	for i, d := range varying {
		marks[i] = Difference{Path: d.Path, After: diff.Unknown}
	}
	return &unstructured.Unstructured{Object: Patch(obj.Object, marks)}
}
