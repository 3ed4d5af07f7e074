// Package object reads, writes, deletes and waits for Kubernetes objects of any kind. It knows nothing of releases.
package object

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// Fields is an object of any kind, or a part of one.
type Fields = map[string]any

// Document is an object as a file describes it.
type Document struct {
	*unstructured.Unstructured
	// Source is the file or the template that it came from.
	Source string
}

// Bodies returns the objects of some documents.
func Bodies(documents []Document) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, d := range documents {
		objects[i] = d.Unstructured
	}
	return objects
}

// Set is a set of objects, by name.
type Set map[events.Object]bool

// SetOf returns the set of the objects in some lists.
func SetOf(lists ...[]events.Object) Set {
	set := Set{}
	for _, list := range lists {
		for _, o := range list {
			set[o] = true
		}
	}
	return set
}

// NameOf names an object that was read from the cluster.
func NameOf(live *unstructured.Unstructured) events.Object {
	return events.Object{Group: live.GroupVersionKind().Group, Kind: live.GetKind(), Namespace: live.GetNamespace(), Name: live.GetName()}
}

// FieldsOf returns an object's content, and nil for no object.
func FieldsOf(obj *unstructured.Unstructured) any {
	if obj == nil {
		return nil
	}
	return obj.Object
}

// Child returns the map at a path, or nil.
func Child(parent Fields, path ...string) Fields {
	for _, key := range path {
		parent, _ = parent[key].(Fields)
	}
	return parent
}

// AddLabels adds labels to an object or a template.
func AddLabels(obj Fields, labels map[string]string) { addMetadata(obj, "labels", labels) }

// AddAnnotations adds annotations to an object or a template.
func AddAnnotations(obj Fields, annotations map[string]string) {
	addMetadata(obj, "annotations", annotations)
}

// addMetadata adds to an object's labels or annotations. As in Helm, an entry that is null becomes empty.
func addMetadata(obj Fields, field string, entries map[string]string) {
	for _, key := range []string{"metadata", field} {
		if Child(obj, key) == nil {
			obj[key] = Fields{}
		}
		obj = Child(obj, key)
	}
	for name, value := range obj {
		if value == nil {
			obj[name] = ""
		}
	}
	for name, value := range entries {
		obj[name] = value
	}
}

// PodPlaces returns the parts of an object that may describe a pod: itself, its template, and its jobs' template.
func PodPlaces(obj *unstructured.Unstructured) []Fields {
	return []Fields{obj.Object, Child(obj.Object, "spec", "template"), Child(obj.Object, "spec", "jobTemplate", "spec", "template")}
}
