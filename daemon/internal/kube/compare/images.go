package compare

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Images lists the container images that some objects name in their specs, custom resources included.
func Images(objects ...*unstructured.Unstructured) (images []string) {
	var visit func(any)
	visit = func(value any) {
		for name, field := range orEmpty[Fields](value) {
			if image, ok := field.(string); ok && name == "image" && image != "" && !strings.ContainsAny(image, " \n") {
				images = append(images, image)
			}
			visit(field)
		}
		for _, item := range orEmpty[[]any](value) {
			visit(item)
		}
	}
	for _, obj := range objects {
		if obj.GetKind() != "CustomResourceDefinition" {
			visit(obj.Object["spec"])
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}
