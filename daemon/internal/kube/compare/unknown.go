package compare

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/redact"
)

// Unknowns returns the fields that only the deploy will tell, given two renders of an object. The value After
// of each has [diff.Unknown] for the part that varies, so that a timestamp does not hide the command which it is in.
func (m Masker) Unknowns(first, second *unstructured.Unstructured) []Difference {
	all := Objects(first, second)
	for i, d := range all {
		all[i] = Difference{Path: d.Path, After: m.withUnknown(d.Before, d.After)}
	}
	return all
}

// withUnknown takes two values that differ.
func (m Masker) withUnknown(first, second any) any {
	switch first := first.(type) {
	case string:
		// Masking comes first, as it would not know a secret that has been cut in two.
		a, b := m.Redactor.Secrets(first), m.Redactor.Secrets(orEmpty[string](second))
		if a != b {
			start, end := SteadyEnds(a, b)
			return a[:start] + diff.Unknown + a[len(a)-end:]
		} else if a != redact.Mask { // all that varies is masked
			return a
		}
	case []any:
		if others := orEmpty[[]any](second); len(others) == len(first) {
			items := make([]any, len(first))
			for i, item := range first {
				if items[i] = item; !Equal(item, others[i]) {
					items[i] = m.withUnknown(item, others[i])
				}
			}
			return items
		}
	}
	return diff.Unknown
}

// SteadyEnds returns how many bytes two texts share at their start and at their end. Only whole
// words count, since two times or two random numbers often begin or end alike.
func SteadyEnds(a, b string) (start, end int) {
	const spaces = " \t\n"
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	start = strings.LastIndexAny(a[:start], spaces) + 1
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	if cut := strings.IndexAny(a[len(a)-end:], spaces); cut >= 0 {
		return start, end - cut
	}
	return start, 0
}

// WithUnknowns gives an object the values of [Masker.Unknowns].
func WithUnknowns(obj *unstructured.Unstructured, unknowns []Difference) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: Patch(obj.Object, unknowns)}
}
