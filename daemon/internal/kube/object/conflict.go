package object

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

func withConflictAdvice(err error) error {
	return fmt.Errorf("%w; make the chart agree or leave the field out, or pass --force-conflicts to overwrite it", err)
}

// CheckConflicts applies the server's rule without the server: a field that someone other than a chart owns may be applied only with
// the value that it has. As there, the values are compared as they are written, before any default or normal form.
func CheckConflicts(live, want *unstructured.Unstructured) error {
	var found []string
	var index compare.Index
	entries := live.GetManagedFields()
	// A map or a list of which nobody owns a part is one that the server replaces whole.
	whole := ownedFields(entries).Leaves()
	for _, entry := range entries {
		if fromChart(entry) || entry.Subresource == "status" {
			continue
		}
		for path := range ownedFields([]metav1.ManagedFieldsEntry{entry}).Intersection(whole).All() {
			wanted, sent := fieldAt(&index, want.Object, path)
			current, _ := fieldAt(&index, live.Object, path)
			if inner, isMap := current.(Fields); isMap && len(inner) == 0 {
				continue // owning an empty map keeps nobody from filling it
			}
			// An item of a list is owned alone only if it has nothing but its key.
			if sent && path[len(path)-1].Key == nil && !value.Equals(value.NewValueInterface(wanted), value.NewValueInterface(current)) {
				found = append(found, fmt.Sprintf("with %q: %s", entry.Manager, path))
			}
		}
	}
	if len(found) == 0 {
		return nil
	}
	return withConflictAdvice(fmt.Errorf("conflict %s", strings.Join(found, ", and ")))
}

// fieldAt returns the value at a path. It finds no item of a set, which cannot have another value.
func fieldAt(index *compare.Index, parent any, path fieldpath.Path) (field any, found bool) {
	if len(path) == 0 {
		return parent, true
	}
	switch element := path[0]; {
	case element.FieldName != nil:
		fields, _ := parent.(Fields)
		field, found = fields[*element.FieldName]
	case element.Key != nil:
		items, _ := parent.([]any)
		places := index.WithKey(items, *element.Key)
		if found = len(places) > 0; found {
			field = items[places[0]]
		}
	}
	if !found {
		return nil, false
	}
	return fieldAt(index, field, path[1:])
}
