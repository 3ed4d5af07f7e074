package merge

import (
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

// peoplesManagers are the field managers of the tools, other than kubectl, with which people edit by hand. A browser's is Mozilla.
var peoplesManagers = []string{"oc", "k9s", "Mozilla"}

// isPerson reports whether a field manager stands for somebody at work by hand. What
// `kubectl create` owns was there from the object's beginning, and so is no edit.
func isPerson(manager string) bool {
	return strings.HasPrefix(manager, "kubectl") && manager != "kubectl-create" || slices.Contains(peoplesManagers, manager)
}

// Editor is a field manager other than a chart's.
type Editor struct {
	Manager string
	// Time is that of its last write to the object.
	Time time.Time
}

// IsPerson reports whether the editor is a tool with which people edit by hand. Any other counts as a controller.
func (e Editor) IsPerson() bool { return isPerson(e.Manager) }

// Editors says who but a chart has set the fields of a live object. It is not safe for concurrent use.
type Editors struct {
	live   *unstructured.Unstructured
	owners compare.Owners
	// kubectlsFile returns what `kubectl apply` was last given, or nil.
	kubectlsFile func() Fields
	index        *compare.Index
}

// EditorsOf returns the editors of an object. It reads the managed fields only when it is first asked about a field.
func EditorsOf(live *unstructured.Unstructured) Editors {
	kubectlsFile := sync.OnceValue(func() Fields {
		file := &unstructured.Unstructured{}
		if file.UnmarshalJSON([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) != nil {
			return nil
		}
		return compare.WithData(file).Object
	})
	return Editors{live: live, owners: compare.OwnersOf(live), kubectlsFile: kubectlsFile, index: &compare.Index{}}
}

// Any reports whether anyone but a chart has written more of the object than its status.
func (e Editors) Any() bool {
	entries, _, _ := unstructured.NestedFieldNoCopy(e.live.Object, "metadata", "managedFields")
	list, _ := entries.([]any)
	return slices.ContainsFunc(list, func(item any) bool {
		entry, _ := item.(Fields)
		manager, _ := entry["manager"].(string)
		subresource, _ := entry["subresource"].(string)
		return subresource != "status" && !fromChart(metav1.ManagedFieldsEntry{Manager: manager, Subresource: subresource})
	})
}

// of returns the editors of a field. `kubectl apply` also owns the defaults of what it has made, which count as nobody's.
func (e Editors) of(path compare.Path) []compare.Owner {
	owners := append(e.owners.Of(path), ownersInOtherVersion(e.live, path)...)
	return slices.DeleteFunc(owners, func(owner compare.Owner) bool {
		if owner.Manager == "kubectl-client-side-apply" && e.kubectlsFile() != nil {
			return !e.isFromKubectlsFile(path, owner.Share)
		}
		return fromChart(owner.ManagedFieldsEntry)
	})
}

func (e Editors) isFromKubectlsFile(path compare.Path, share compare.Share) bool {
	written, _ := e.index.At(e.kubectlsFile(), path)
	live, _ := e.index.At(e.live.Object, path)
	// What looks like an atomic map may be one that has lost kubectl's fields and gained defaults. A real one holds texts, which stay as written.
	isInMap := share == compare.Enclosing && !slices.ContainsFunc(path, func(step compare.Element) bool { return step.InList })
	if isInMap || written == "" {
		return written != nil && compare.Equal(written, live)
	}
	return written != nil
}

// Last returns whoever has set a field last. It is zero if nobody has.
func (e Editors) Last(path compare.Path) Editor {
	owners := e.of(path)
	if len(owners) == 0 {
		return Editor{}
	}
	last := slices.MaxFunc(owners, func(a, b compare.Owner) int { return byTime(a.ManagedFieldsEntry, b.ManagedFieldsEntry) })
	return Editor{last.Manager, timeOf(last.ManagedFieldsEntry).UTC()}
}

// IsUntouched reports whether nobody has changed a live field since a chart gave it a value. If the two differ all the same,
// that is the doing of the server or a webhook. A field without an owner has been edited: a scale to zero leaves none.
func (e Editors) IsUntouched(path compare.Path, applied any) bool {
	return len(e.of(path)) == 0 && (len(e.owners.Of(path)) > 0 || applied == "")
}

func (e Editors) isCharts(path compare.Path) bool {
	return slices.ContainsFunc(e.owners.Of(path), func(owner compare.Owner) bool { return fromChart(owner.ManagedFieldsEntry) })
}

func (e Editors) isChartsAlone(path compare.Path) bool {
	return e.isCharts(path) && !slices.ContainsFunc(e.owners.Of(path), func(owner compare.Owner) bool { return !fromChart(owner.ManagedFieldsEntry) })
}

// isAppliedByController reports whether a controller has declared by server-side apply that it wants a field.
func (e Editors) isAppliedByController(path compare.Path) bool {
	return slices.ContainsFunc(e.of(path), func(owner compare.Owner) bool {
		return owner.Operation == metav1.ManagedFieldsOperationApply && owner.Share == compare.Whole && !isPerson(owner.Manager)
	})
}

// isShared reports whether anyone but a chart has a share in a field that is not part of an atomic value.
func (e Editors) isShared(path compare.Path) bool {
	return slices.ContainsFunc(e.owners.Of(path), func(owner compare.Owner) bool {
		return owner.Share != compare.Enclosing && !fromChart(owner.ManagedFieldsEntry)
	})
}

// isAtomicEntry reports whether a field is directly in a map or a list that the server replaces whole.
func (e Editors) isAtomicEntry(path compare.Path) bool {
	has := func(path compare.Path, share compare.Share) bool {
		return slices.ContainsFunc(e.owners.Of(path), func(owner compare.Owner) bool { return owner.Share == share })
	}
	return has(path, compare.Enclosing) && has(path.Parent(), compare.Whole)
}
