package health

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// condition is a status condition of any kind of object. A custom resource may
// give its fields any type, so all are read as text.
type condition struct {
	kind, status, reason, message, observedGeneration string
}

func (c condition) is(kind, status string) bool {
	return c.kind == kind && strings.EqualFold(c.status, status)
}

func conditionsOf(obj *unstructured.Unstructured) (all []condition) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "conditions")
	items, _ := value.([]any)
	for _, item := range items {
		c, _ := item.(map[string]any)
		all = append(all, condition{field(c, "type"), field(c, "status"), field(c, "reason"), field(c, "message"), field(c, "observedGeneration")})
	}
	return all
}

func findCondition(obj *unstructured.Unstructured, kind, status string) (condition, bool) {
	for _, c := range conditionsOf(obj) {
		if c.is(kind, status) {
			return c, true
		}
	}
	return condition{}, false
}

// field returns the value at a path as text, or "".
func field(obj map[string]any, path ...string) string {
	if value, _, _ := unstructured.NestedFieldNoCopy(obj, path...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// behind reports whether an observed generation is a number below the object's. Some controllers write a hash there.
func behind(obj *unstructured.Unstructured, observedGeneration string) bool {
	observed, err := strconv.ParseInt(observedGeneration, 10, 64)
	return err == nil && observed < obj.GetGeneration()
}
