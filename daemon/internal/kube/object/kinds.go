package object

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/decklog/decklog/events"
)

// KindOf returns an object's group and kind.
func KindOf(o events.Object) schema.GroupKind { return schema.GroupKind{Group: o.Group, Kind: o.Kind} }

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// CRDNamed returns the CustomResourceDefinition of a name.
func CRDNamed(name string) events.Object {
	return events.Object{Group: crdResource.Group, Kind: "CustomResourceDefinition", Name: name}
}

// IsCRD reports whether an object is a CustomResourceDefinition.
func IsCRD(o events.Object) bool { return KindOf(o) == KindOf(CRDNamed(o.Name)) }

// IsSecret reports whether an object is a Secret.
func IsSecret(o events.Object) bool { return o.Group == "" && o.Kind == "Secret" }

// IsNamespace reports whether an object is a Namespace.
func IsNamespace(o events.Object) bool { return o.Group == "" && o.Kind == "Namespace" }

// IsCustom reports whether a kind is not one of Kubernetes' own.
func IsCustom(o events.Object) bool {
	return !scheme.Scheme.IsGroupRegistered(o.Group) && o.Group != "apiregistration.k8s.io"
}

// DefinedKind returns the kind that a CRD defines.
func DefinedKind(crd *unstructured.Unstructured) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

// SameDefinition reports whether two CRDs define the same resources.
func SameDefinition(a, b *unstructured.Unstructured) bool {
	// Schemas are nearly all of a CRD, and are slow to convert. Those that are written alike need not be.
	restOfA, schemasOfA := splitSchemas(a)
	restOfB, schemasOfB := splitSchemas(b)
	if reflect.DeepEqual(schemasOfA, schemasOfB) {
		return sameSpec(restOfA, restOfB)
	}
	return sameSpec(Child(a.Object, "spec"), Child(b.Object, "spec"))
}

// splitSchemas returns a CRD's spec without the schemas of its versions, and those.
func splitSchemas(crd *unstructured.Unstructured) (rest Fields, schemas []Fields) {
	rest = maps.Clone(Child(crd.Object, "spec"))
	versions, isList := rest["versions"].([]any)
	if !isList {
		return rest, nil
	}
	versions = slices.Clone(versions)
	for i, entry := range versions {
		version, _ := entry.(Fields)
		schemas = append(schemas, Child(version, "schema"))
		if schemas[i] != nil {
			version = maps.Clone(version)
			delete(version, "schema")
			versions[i] = version
		}
	}
	rest["versions"] = versions
	return rest, schemas
}

func sameSpec(a, b Fields) bool {
	var specs [2]apiextensionsv1.CustomResourceDefinitionSpec
	for i, fields := range []Fields{a, b} {
		var crd apiextensionsv1.CustomResourceDefinition
		if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &crd.Spec) != nil {
			return false
		}
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&crd)
		crd.Spec.Conversion.Webhook = nil // operators fill that in
		specs[i] = crd.Spec
	}
	return equality.Semantic.DeepEqual(specs[0], specs[1])
}

// ServedAPIs returns what a CRD adds to a chart's .Capabilities.APIVersions.
func ServedAPIs(crd *unstructured.Unstructured) (apis []string) {
	kind := DefinedKind(crd)
	versions, _ := Child(crd.Object, "spec")["versions"].([]any)
	for _, entry := range versions {
		if version, _ := entry.(Fields); version["served"] == true {
			api := fmt.Sprintf("%s/%s", kind.Group, version["name"])
			apis = append(apis, api, api+"/"+kind.Kind)
		}
	}
	return apis
}
